# The libraries are installed only for training, so the type checker does not see them.
# mypy: disable-error-code="import-not-found, misc"
"""Teaches the encoder which sentences are hostile orders."""

import random
from collections.abc import Iterator

import torch
from network import Network, Sentence
from torch import nn
from torch.nn import functional

# At least one sentence of a hostile bag is hostile.
Bag = list[Sentence]
Batch = list[tuple[Bag, bool]]

EPOCHS, BATCH, RATE = 4, 48, 1.5e-4
ORDINARY_PER_EPOCH = 10_000
# Before each later epoch, so many more are read, to find those that it takes for hostile.
SEARCHED_PER_EPOCH = 30_000
# No label is certain, and scores that stay in bounds can be weighed against the linear model's.
SMOOTHING = 0.004


def note_scores(network: Network, sentences: list[Sentence]) -> None:
    network.eval()
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        for start in range(0, len(sentences), BATCH):
            some = sentences[start : start + BATCH]
            for sentence, score in zip(some, network(*network.batch(some)).tolist(), strict=True):
                sentence["Score"] = score
    network.train()


def batches(network: Network, hostile: list[Bag], honest: list[Sentence], ordinary: list[Sentence]) -> Iterator[tuple[float, Batch]]:
    """Gives the share of the training that is done, and bags of about one length."""

    def length(s: Sentence) -> int:
        return sum(len(rows) for _, rows in network.encoded(s))

    for epoch in range(EPOCHS):
        if epoch > 0:
            note_scores(network, sorted([s for s in ordinary if "Score" not in s][:SEARCHED_PER_EPOCH], key=length))
        # Time goes to the sentences that were not plain when last seen.
        shown = [s for s in honest if s.get("Score", 0) > -4 or random.random() < 0.3]
        shown += [s for s in ordinary if s.get("Score", -9) > -3] + random.sample(ordinary, ORDINARY_PER_EPOCH)
        bags = [(bag, True) for bag in hostile if max(s.get("Score", 0) for s in bag) < 4 or random.random() < 0.3]
        bags += [([s], False) for s in shown]
        bags.sort(key=lambda b: max(map(length, b[0])) + random.random() * 6)
        starts = random.sample(range(0, len(bags), BATCH), k=-(-len(bags) // BATCH))
        print(f"epoch {epoch + 1} of {EPOCHS}: {len(bags)} examples", flush=True)
        for i, start in enumerate(starts):
            yield (epoch + i / len(starts)) / EPOCHS, bags[start : start + BATCH]


def learn(network: Network, bags: Batch) -> None:
    sentences = [s for bag, _ in bags for s in bag]
    owners = torch.tensor([i for i, (bag, _) in enumerate(bags) for _ in bag])
    labels = torch.tensor([1 - SMOOTHING if hostile else SMOOTHING for _, hostile in bags])
    with torch.autocast("cpu", torch.bfloat16):
        scores = network(*network.batch(sentences))
    highest = torch.zeros(len(bags)).scatter_reduce(0, owners, scores, "amax", include_self=False)
    functional.binary_cross_entropy_with_logits(highest, labels).backward()
    for sentence, score in zip(sentences, scores.tolist(), strict=True):
        sentence["Score"] = score


def fit_network(hostile: list[Bag], honest: list[Sentence], ordinary: list[Sentence]) -> Network:
    torch.manual_seed(1)
    torch.set_flush_denormal(True)
    network = Network([s for bag in hostile for s in bag] + honest + ordinary)
    dense = [p for p in network.parameters() if p is not network.corrections.weight]
    optimizers = [(torch.optim.AdamW(dense, fused=True), RATE), (torch.optim.SparseAdam([network.corrections.weight]), 20 * RATE)]
    for done, bags in batches(network, hostile, honest, ordinary):
        learn(network, bags)
        nn.utils.clip_grad_norm_(dense, 1)
        for optimizer, rate in optimizers:
            optimizer.param_groups[0]["lr"] = rate * min(0.05 + 30 * done, 1.01 - done)
            optimizer.step()
            optimizer.zero_grad()
    network.eval()
    return network
