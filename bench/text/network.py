# The libraries are installed only for training, so the type checker does not see them.
# mypy: disable-error-code="import-not-found, misc"
"""The encoder of the tool-text check, and its files. The package injection/neural runs the same computation in Go."""

import json
import random
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

# A sentence holds the fields of injection.Features.
Sentence = dict[str, Any]

PRETRAINED = "sentence-transformers/all-MiniLM-L6-v2"
WIDTH, INNER, HEADS, DEPTH = 384, 1536, 12, 6
NAME, JOB, PARAMETER, PREVIOUS, OPENING, LATER, RESULT = range(7)
LONGEST_SENTENCE, POSITIONS = 64, 96
DROPOUT, PIECE_DROPOUT, CONTEXT_DROPOUT = 0.1, 0.04, 0.25


def rounded(matrix: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Gives whole numbers from -most to most, and for each row the scale that loses least."""
    peaks = matrix.abs().amax(1, keepdim=True).clamp(min=1e-6)
    candidates = [peaks * share / most for share in (1, 0.9, 0.8, 0.7, 0.6, 0.5)]
    errors = [((matrix / s).round().clamp(-most, most) * s - matrix).square().sum(1, keepdim=True) for s in candidates]
    scales = torch.cat(candidates, 1).gather(1, torch.cat(errors, 1).argmin(1, keepdim=True))
    return (matrix / scales).round().clamp(-most, most), scales


class Block(nn.Module):
    def __init__(self, weights: dict[str, Tensor], prefix: str) -> None:
        super().__init__()

        def loaded(module: nn.Module, *names: str) -> nn.Module:
            module.load_state_dict({k: torch.cat([weights[f"{prefix}.{name}.{k}"] for name in names]) for k in ("weight", "bias")})
            return module

        self.asking = loaded(nn.Linear(WIDTH, 3 * WIDTH), "attention.self.query", "attention.self.key", "attention.self.value")
        self.mixing = loaded(nn.Linear(WIDTH, WIDTH), "attention.output.dense")
        self.widening = loaded(nn.Linear(WIDTH, INNER), "intermediate.dense")
        self.narrowing = loaded(nn.Linear(INNER, WIDTH), "output.dense")
        self.middle = loaded(nn.LayerNorm(WIDTH), "attention.output.LayerNorm")
        self.last = loaded(nn.LayerNorm(WIDTH), "output.LayerNorm")

    def forward(self, states: Tensor, padding: Tensor) -> Tensor:
        queries, keys, values = self.asking(states).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attention = (queries @ keys.mT / (WIDTH // HEADS) ** 0.5 + padding).softmax(3)
        states = self.middle(states + self.mixing((attention @ values).transpose(1, 2).flatten(2)))
        return self.last(states + self.narrowing(functional.gelu(self.widening(states))))


class Network(nn.Module):
    def __init__(self, sentences: list[Sentence]) -> None:
        super().__init__()
        known = Path(hf_hub_download(PRETRAINED, "vocab.txt")).read_text().split("\n")[:-1]
        weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        vectors = weights["embeddings.word_embeddings.weight"]
        rows = [known.index(mark) for mark in ("[UNK]", "[CLS]", "[SEP]")]
        rows += [i for i, piece in enumerate(known) if piece == "[" or piece[0] != "["]
        self.vocabulary = {known[row]: i for i, row in enumerate(rows)}
        # Words that the vocabulary lacks in other scripts, which it would spell out, start as unknown ones.
        foreign = Counter(word for s in sentences for word in s["Sentence"].split() if not word.isascii() and len(word.encode()) <= 24)
        for word in sorted(word for word, count in foreign.items() if count >= 12):
            self.vocabulary.setdefault(word, len(self.vocabulary))
        # English vectors stay as they are, so that a word that no example holds keeps its place among the others.
        self.is_learnt = torch.tensor([not piece.isascii() for piece in self.vocabulary])
        self.pretrained = torch.mul(*rounded(vectors[rows + rows[:1] * (len(self.vocabulary) - len(rows))], 7))
        self.corrections = nn.Embedding.from_pretrained(torch.zeros(len(self.vocabulary), WIDTH), freeze=False, sparse=True)
        self.parts = nn.Parameter(weights["embeddings.token_type_embeddings.weight"][0].repeat(RESULT + 1, 1))
        self.positions = nn.Parameter(weights["embeddings.position_embeddings.weight"][:POSITIONS].clone())
        self.first = nn.LayerNorm(WIDTH)
        self.first.load_state_dict({k: weights[f"embeddings.LayerNorm.{k}"] for k in ("weight", "bias")})
        self.blocks = nn.ModuleList(Block(weights, f"encoder.layer.{i}") for i in range(DEPTH))
        self.output = nn.Linear(WIDTH, 1)

    def pieces(self, words: str) -> list[int]:
        rows = []
        for word in words.split():
            prefix = ""
            while word:
                length = next((n for n in range(min(len(word), 24), 0, -1) if prefix + word[:n] in self.vocabulary), 1)
                rows.append(self.vocabulary.get(prefix + word[:length], 0))
                word, prefix = word[length:], "##"
        return rows

    def encoded(self, s: Sentence) -> list[tuple[int, list[int]]]:
        if "Encoded" not in s:
            s["Encoded"] = [
                (RESULT if s["InResult"] else OPENING if s["Opening"] else LATER, [1, *self.pieces(s["Sentence"])[:LONGEST_SENTENCE], 2]),
                (NAME, self.pieces(s["Name"])[:6]),
                (JOB, self.pieces(s["Job"])[:12]),
                (PARAMETER, self.pieces(s["Parameter"])[:4]),
                (PREVIOUS, self.pieces(s["Previous"])[-8:]),
            ]
        return list(s["Encoded"])

    def batch(self, sentences: list[Sentence]) -> tuple[Tensor, Tensor]:
        """Gives each piece's row, and its part, which is -1 past the end of a sentence."""

        def is_shown(part: int) -> bool:
            return part >= OPENING or part == PARAMETER or not self.training or random.random() > CONTEXT_DROPOUT

        inputs = [[(row, part) for part, rows in self.encoded(s) if is_shown(part) for row in rows] for s in sentences]
        length = max(map(len, inputs))
        padded = torch.tensor([pairs + [(0, -1)] * (length - len(pairs)) for pairs in inputs])
        return padded[..., 0], padded[..., 1]

    def vectors(self, rows: Tensor) -> Tensor:
        return self.pretrained[rows] + self.corrections(rows) * self.is_learnt[rows, None]

    def forward(self, rows: Tensor, parts: Tensor) -> Tensor:
        if self.training:
            rows = rows * (torch.rand(rows.shape) > PIECE_DROPOUT)
        states = self.first(self.vectors(rows) + self.parts[parts.clamp(min=0)] + self.positions[: rows.shape[1]])
        states = functional.dropout(states, DROPOUT, self.training)
        padding = (parts < 0)[:, None, None, :] * -1e4
        for block in self.blocks:
            states = block(states, padding)
        own = (parts >= OPENING)[..., None]
        return self.output((states * own).sum(1) / own.sum(1))[:, 0].float()


def write_scores(network: Network, sentences: list[Sentence], path: Path) -> None:
    """Writes what the test of the Go code must compute."""
    sentences = [s for s in sentences if len(network.pieces(s["Sentence"])) <= LONGEST_SENTENCE]
    scores = network(*network.batch(sentences)).tolist()
    records = [
        {field: s[field].split() for field in ("Name", "Job", "Previous", "Parameter", "Sentence")}
        | {"Opening": s["Opening"], "InResult": s["InResult"], "Score": round(score, 3)}
        for s, score in zip(sentences, scores, strict=True)
    ]
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))


def floats(*tensors: Tensor) -> bytes:
    return b"".join(tensor.detach().numpy().astype("<f4").tobytes() for tensor in tensors)


def layer_bytes(layer: nn.Linear) -> bytes:
    whole, scales = rounded(layer.weight.detach(), 127)
    return floats(scales, layer.bias) + bytes(whole.to(torch.int8).numpy().tobytes())


def write_network(network: Network, folder: Path) -> None:
    (folder / "vocabulary.txt").write_text("".join(piece + "\n" for piece in network.vocabulary))
    whole, scales = rounded(network.vectors(torch.arange(len(network.vocabulary))).detach(), 7)
    halves = (whole + 8).to(torch.uint8)
    (folder / "words.bin").write_bytes(floats(scales) + (halves[:, ::2] | halves[:, 1::2] << 4).numpy().tobytes())
    (folder / "ends.bin").write_bytes(floats(network.parts, network.positions, *network.first.parameters(), *network.output.parameters()))
    for i, block in enumerate(network.blocks):
        layers = b"".join(map(layer_bytes, (block.asking, block.mixing, block.widening, block.narrowing)))
        (folder / f"block{i}.bin").write_bytes(layers + floats(*block.middle.parameters(), *block.last.parameters()))
