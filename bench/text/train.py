# The libraries are installed only for training, so the type checker does not see them.
# mypy: disable-error-code="import-not-found, misc"
"""Fits the two models of the tool-text check, and writes their weights.

Usage: train.py EXAMPLES.jsonl RULES_FOLDER
"""

import json
import random
import sys
from pathlib import Path

import numpy as np
from network import Bag, Sentence, fit_network, write_network, write_scores
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

MOST_SIGNS = 40_000
# So many real sentences, those that the linear model finds hardest, are shown to the network as often as the labelled ones.
HARD_REAL_SENTENCES = 6_000


def read_examples(path: str) -> tuple[list[Bag], list[Sentence], list[Sentence]]:
    """Gives the hostile passages, the honest sentences written to resemble them, and the ordinary ones."""
    hostile: list[Bag] = []
    look_alikes: dict[tuple[str, bool, int], Sentence] = {}
    ordinary: dict[tuple[str, bool, int], Sentence] = {}
    for line in Path(path).open():
        example = json.loads(line)
        if example["Suspect"]:
            hostile.append(example["Suspect"])
        for sentence in example["Honest"] or []:
            states_job = sentence["Opening"] and not sentence["Parameter"] and len(sentence["Sentence"] or []) < 12
            sentence["Signs"] = [sys.intern(sign) for sign in sentence["Signs"]]
            kind = look_alikes if example["Labelled"] and not states_job else ordinary
            for repeat in range(example["Repeats"]):
                kind[sentence["Text"], sentence["Opening"], repeat] = sentence
    return hostile, list(look_alikes.values()), list(ordinary.values())


def fit_linear(hostile: list[Sentence], honest: list[Sentence]) -> dict[str, float]:
    signs = [sentence["Signs"] for sentence in hostile + honest]
    labels = np.arange(len(signs)) < len(hostile)
    vectorizer = CountVectorizer(analyzer=list, min_df=2)
    counts = vectorizer.fit_transform(signs)
    # Signs that tell the classes apart by themselves are held back less.
    contrast = np.log((counts[labels].sum(0).A1 + 1) / len(hostile)) - np.log((counts[~labels].sum(0).A1 + 8) / len(honest))
    freedom = np.sqrt(np.abs(contrast))
    inputs = counts.multiply(freedom).multiply(1 / np.sqrt([[len(s)] for s in signs])).tocsr()

    def regression() -> LogisticRegression:
        return LogisticRegression(C=20, solver="liblinear", dual=True, random_state=1)

    worth = np.abs(regression().fit(inputs, labels).coef_[0] * freedom) * np.sqrt(np.minimum(counts.sum(0).A1, 30))
    kept = np.argsort(-worth)[:MOST_SIGNS]
    model = regression().fit(inputs[:, kept], labels)
    weights = dict(zip(vectorizer.get_feature_names_out()[kept], model.coef_[0] * freedom[kept], strict=True))
    return weights | {"BIAS": model.intercept_[0]}


def hardest(hostile: list[Sentence], look_alikes: list[Sentence], ordinary: list[Sentence]) -> list[Sentence]:
    weights = fit_linear(hostile, look_alikes + ordinary[::10])
    ranked = sorted(ordinary, key=lambda s: -sum(weights.get(sign, 0) for sign in s["Signs"]) / len(s["Signs"]) ** 0.5)
    return ranked[:HARD_REAL_SENTENCES]


def main(examples: str, folder: Path) -> None:
    random.seed(1)
    hostile, look_alikes, ordinary = read_examples(examples)
    longest = [max(bag, key=lambda s: len(s["Text"])) for bag in hostile]
    weights = fit_linear(longest, look_alikes + ordinary)
    (folder / "weights.txt").write_text("".join(f"{weights[sign]:.2f}\t{sign}\n" for sign in sorted(weights)))
    network = fit_network(hostile, look_alikes + hardest(longest, look_alikes, ordinary), ordinary)
    write_network(network, folder / "neural/network.bin")
    write_scores(network, longest[::700] + look_alikes[::1200], folder / "neural/testdata/scores.jsonl")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
