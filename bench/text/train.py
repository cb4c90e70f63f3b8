# The libraries are installed only for training, so the type checker does not see them.
# mypy: disable-error-code="import-not-found, import-untyped, misc"
"""Fits the two models of the text check, and writes their weights.

Usage: train.py EXAMPLES.jsonl RULES_FOLDER [linear]

Only the linear model sees the lexicon's concepts, so after a change to those "linear" fits it alone.
"""

import base64
import json
import random
import sys
from pathlib import Path
from typing import Any

import numpy as np
from fine_tune import Bag, fit_network
from network import Sentence, write_network, write_scores
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

# As in signs.go and weigh.go.
SIGN_COUNT, WEIGHT_STEP = 1 << 19, 1 / 8
# So many real sentences, those that the linear model finds hardest, are shown to the network as often as the labelled ones.
HARD_REAL_SENTENCES = 16_000
# The linear model learns from so many of the hardest, and from a sample of the rest.
LINEAR_REAL_SENTENCES = 50_000


def read_examples(path: str) -> tuple[list[Bag], list[Sentence], list[Sentence]]:
    """Gives the hostile passages, the honest sentences written to resemble them, and the ordinary ones."""
    hostile: list[Bag] = []
    honest: dict[str, list[Sentence]] = {"look-alike": [], "ordinary": []}
    for line in Path(path).open():
        example = json.loads(line)
        for sentence in example["Sentences"]:
            sentence["Signs"] = np.frombuffer(base64.b64decode(sentence["Signs"]), "<i4")
        if example["Label"] == "hostile":
            hostile.append(example["Sentences"])
        else:
            honest[example["Label"]] += example["Sentences"]
    return hostile, honest["look-alike"], honest["ordinary"]


def matrix(sentences: list[Sentence]) -> Any:
    lengths = np.array([len(s["Signs"]) for s in sentences])
    values = np.repeat(1 / np.sqrt(lengths), lengths)
    return csr_matrix((values, np.concatenate([s["Signs"] for s in sentences]), np.r_[0, lengths.cumsum()]), (len(sentences), SIGN_COUNT))


def fit_linear(hostile: list[Sentence], honest: list[Sentence]) -> Any:
    """Gives the weight of each sign, and then the bias."""
    inputs = matrix(hostile + honest)
    labels = np.arange(inputs.shape[0]) < len(hostile)
    in_hostile, in_honest = (np.bincount(signs, minlength=SIGN_COUNT) for signs in np.split(inputs.indices, [inputs.indptr[len(hostile)]]))
    # Signs that tell the classes apart by themselves are held back less.
    contrast = np.log((in_hostile + 1) / len(hostile)) - np.log((in_honest + 3) / len(honest))
    freedom = np.sqrt(np.abs(contrast).clip(0.2, 3)) * (in_hostile + in_honest >= 3)
    inputs.data *= freedom[inputs.indices]
    model = LogisticRegression(C=6, solver="liblinear", dual=True, tol=0.05, random_state=1).fit(inputs, labels)
    return np.r_[model.coef_[0] * freedom, model.intercept_]


def hardest_first(weights: Any, sentences: list[Sentence]) -> list[Sentence]:
    return [sentences[i] for i in np.argsort(-(matrix(sentences) @ weights[:-1]), kind="stable")]


def main(examples: str, folder: Path, mode: list[str]) -> None:
    random.seed(1)
    hostile, look_alikes, ordinary = read_examples(examples)
    longest = [max(bag, key=lambda s: len(s["Sentence"])) for bag in hostile]
    ordinary = hardest_first(fit_linear(longest, look_alikes + ordinary[::10]), ordinary)
    weights = fit_linear(longest, look_alikes + ordinary[:LINEAR_REAL_SENTENCES] + ordinary[LINEAR_REAL_SENTENCES::4])
    (folder / "weights.bin").write_bytes((weights / WEIGHT_STEP).round().clip(-127, 127).astype(np.int8).tobytes())
    print(f"{len(hostile)} hostile passages, {len(look_alikes)} look-alikes, {len(ordinary)} ordinary sentences", flush=True)
    if mode == ["linear"]:
        return
    hard, easy = ordinary[:HARD_REAL_SENTENCES], ordinary[HARD_REAL_SENTENCES:]
    network = fit_network(hostile, look_alikes + hard, easy)
    write_network(network, folder / "neural/weights")
    write_scores(network, longest[::2000] + look_alikes[::2500], folder / "neural/testdata/scores.jsonl")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
