"""Train ComplEx-N3 with PyKEEN, and print its accuracy by CPU time as JSON lines.

The settings are those that Lacroix et al. (2018) give for FB15k-237. docs/benchmarks.md lists
the departures.
"""

# mypy: disable-error-code="import-not-found"

import argparse
import gzip
import json
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ComplEx
from pykeen.training import LCWATrainingLoop, TrainingCallback
from pykeen.triples import TriplesFactory
from pykeen.utils import set_random_seed

SPLITS = ("train", "valid", "test")
DIMENSIONS = 100  # complex ones
BATCH_SIZE = 100
LEARNING_RATE = 0.1
N3_WEIGHT = 0.05
START_SCALE = 1e-3
SEED = 0
CHECKS = (0.05, 0.125, 0.25, 0.5, 0.75, 1)  # shares of the time


def read_facts(path: Path) -> np.ndarray:
    """(facts, 3) names. PyKEEN's own reader would treat quotes as CSV quoting."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return np.array([line.rstrip("\n").split("\t") for line in lines], dtype=str)


def read_splits(folder: Path) -> list[TriplesFactory]:
    """Number the names of all splits, since PyKEEN drops a test fact whose name has no number."""
    splits = [read_facts(folder / f"{name}.tsv.gz") for name in SPLITS]
    everything = TriplesFactory.from_labeled_triples(np.concatenate(splits))
    return [
        TriplesFactory.from_labeled_triples(
            facts,
            entity_to_id=everything.entity_to_id,
            relation_to_id=everything.relation_to_id,
            create_inverse_triples=name == "train",
        )
        for name, facts in zip(SPLITS, splits, strict=True)
    ]


def untrained_model(train: TriplesFactory) -> ComplEx:
    small_normal = partial(torch.nn.init.normal_, std=START_SCALE)
    return ComplEx(
        triples_factory=train,
        embedding_dim=DIMENSIONS,
        loss="crossentropy",
        entity_initializer=small_normal,
        relation_initializer=small_normal,
        regularizer=None,  # N3Loop adds the penalty
        random_seed=SEED,
    )


class N3Loop(LCWATrainingLoop):
    """Penalises the cubed moduli of the batch's heads, relations and true tails, as the paper does.

    A model's own regulariser sees whatever is looked up, which here is every entity as a tail. It
    would penalise all entities alike, and not each as often as it occurs.
    """

    def _process_batch(self, batch, start, stop, *others, **named):
        entities = self.model.entity_representations[0]
        relations = self.model.relation_representations[0]
        asked = batch["pairs"][start:stop]  # (queries, 2)
        rows, tails = batch["target"][start:stop].nonzero(as_tuple=True)  # (answers,) each
        shares = 1 / rows.bincount()[rows]  # the loss too is a mean over a query's answers
        penalty = (
            cubed_moduli(entities(asked[:, 0])).sum()
            + cubed_moduli(relations(asked[:, 1])).sum()
            + cubed_moduli(entities(tails)) @ shares
        )
        loss = super()._process_batch(batch, start, stop, *others, **named)
        return loss + N3_WEIGHT * penalty / len(asked)


def cubed_moduli(vectors: torch.Tensor) -> torch.Tensor:
    return vectors.abs().pow(3).sum(-1)


class TimeIsUpError(Exception):
    pass


class Checks(TrainingCallback):
    """Prints the accuracy now and then. The time that this takes is not counted."""

    def __init__(self, mrr, seconds: float, batches_an_epoch: int) -> None:
        super().__init__()
        self.mrr, self.seconds, self.batches_an_epoch = mrr, seconds, batches_an_epoch
        self.batches, self.checks, self.began = 0, 0, time.process_time()

    def post_batch(self, epoch: int, batch, **_) -> None:
        self.batches += 1
        spent = time.process_time() - self.began
        if spent >= CHECKS[self.checks] * self.seconds:
            point = {"cpu_seconds": spent, "epochs": self.batches / self.batches_an_epoch}
            print(json.dumps(point | {"mrr": self.mrr()}), flush=True)
            self.model.train()
            self.checks, self.began = self.checks + 1, time.process_time() - spent
        if self.checks == len(CHECKS):
            raise TimeIsUpError


def run(folder: Path, sample: Path, minutes: float) -> None:
    train, _, test = splits = read_splits(folder)
    rows = np.array([line.split("\t") for line in sample.read_text().splitlines()])
    set_random_seed(SEED)
    model = untrained_model(train)
    loop = N3Loop(
        model=model,
        triples_factory=train,
        optimizer=torch.optim.Adagrad(model.get_grad_params(), lr=LEARNING_RATE),
        automatic_memory_optimization=False,  # its trial batches would count as training time
    )

    def mrr() -> float:
        metrics = RankBasedEvaluator(filtered=True).evaluate(
            model,
            test.map_triples(rows),
            additional_filter_triples=[split.mapped_triples for split in splits],
            batch_size=BATCH_SIZE,
            use_tqdm=False,
        )
        return metrics.get_metric("both.realistic.inverse_harmonic_mean_rank")

    questions = sum(len(train.mapped_triples[:, ends].unique(dim=0)) for ends in ([0, 1], [1, 2]))
    checks = Checks(mrr, 60 * minutes, -(-questions // BATCH_SIZE))
    with suppress(TimeIsUpError):
        loop.train(train, 10**6, BATCH_SIZE, use_tqdm=False, pin_memory=False, callbacks=checks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train, valid and test .tsv.gz, no headers")
    parser.add_argument("sample", type=Path, help="the test facts to rank")
    parser.add_argument("minutes", type=float, help="of CPU time")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # a softmax makes many, and they are slow to multiply
    run(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
