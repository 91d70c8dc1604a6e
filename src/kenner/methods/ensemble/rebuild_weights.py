"""Train weights.json again: `python -m kenner.methods.ensemble.rebuild_weights DATA`.

No graph here is one that the default method's figures are measured on, or a relative of one:
there is nothing from WordNet, Freebase, NELL or Wikidata, and nothing medical.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from kenner.core.query_prior import choose_directions
from kenner.graph.graph import Graph
from kenner.io.readers import read
from kenner.io.weights import write_weights
from kenner.methods.ensemble import pretraining_graphs
from kenner.methods.ensemble.building import Builder
from kenner.methods.ensemble.pretrained import WEIGHTS_FILE, Kind
from kenner.methods.ensemble.ranking.examples import Fold, RankerExamples, ranking_examples
from kenner.methods.ensemble.ranking.perceptron import PERCEPTRONS, Inputs, Perceptrons
from kenner.methods.ensemble.ranking.perceptron_training import (
    Rows,
    Schedule,
    random_member,
    trained,
)
from kenner.methods.ensemble.ranking.scorer import Scorer
from kenner.methods.ensemble.ranking.triple_scorer import feature_names
from kenner.methods.ensemble.ranking.triple_scorer_training import prior_weights
from kenner.methods.ensemble.ranking.unlabelled import gather_unlabelled
from kenner.methods.ensemble.sources.embedding import training
from kenner.methods.ensemble.sources.vocabulary import has_words
from kenner.support.parallel import slices
from kenner.support.progress import Deadline

_WIDE, _NARROW = 64, 32
_SCHEDULE = Schedule(epochs=4, rate=5e-3, decay=0.2, relation_decay=0, batch=96)
_QUERIES, _FACTS = {True: 2000, False: 500}, {True: 900, False: 250}  # of a graph: warm, and cold
_MISSING_SHARE, _FEWEST_HELD_OUT, _SAMPLED = 0.03, 20, 60

Task = tuple[Graph, np.ndarray]  # a graph, and a mask of the facts to hold out


class Examples(NamedTuple):
    kind: Kind
    names: Sequence[str]
    rows: Rows  # with the prior weights' scores in their offsets


def tasks(data: Path) -> Iterator[Task]:
    """Cut from DBpedia in three languages, ICEWS and MetaQA's films; and two small graphs."""
    rng = np.random.default_rng(0)
    sides = "dbp15k-fr-en/left", "dbp15k-fr-en/right", "dbp15k-zh-en/left"
    large = [
        read(data / f"cleaning/{side}.tsv.gz", entities=data / f"cleaning/{side}_entities.tsv.gz")
        for side in sides
    ]
    large += [
        read(data / "graphs/dbpedia50/train.tsv.gz"),
        read(data / "graphs/icews14/train.tsv.gz", time=False),
        read(pl.read_ndjson(data / "text/metaqa/kb.jsonl.gz")),
    ]
    for whole in large:
        yield from pretraining_graphs.cuts(whole, rng)
    for name in ("graphs/nations/train.tsv.gz", "wild/bibliographica.nq"):
        yield pretraining_graphs.at_random(read(data / name), rng)


def examples(graph: Graph, held: np.ndarray, seed: int) -> Iterator[Examples]:
    rng, rest = np.random.default_rng(seed), replace(graph, facts=graph.facts[~held])
    held_out = graph.facts[held & rest.index.degrees[graph.facts[:, [0, 2]]].all(axis=1)]
    if len(held_out) < _FEWEST_HELD_OUT:
        return
    with_names = has_words(graph.entities) and rng.random() < 0.5
    builder = Builder(seed, sample_factor=int(rng.choice([2, 4, 8])), with_names=with_names)
    settings = training.for_folds(rest.index, training.plan(rest.index))
    evidence = builder.evidence(rest, builder.trainer(rest, settings, Deadline()), Deadline())
    fold, backwards = Fold(evidence, held_out, seed), choose_directions(rest.index)
    for warm in (True, False):
        sources = evidence.feature_set(warm)
        queries = fold.covered(warm, fold.queries)[: _QUERIES[warm]]
        batches = slices(len(queries), sources.batch_size)
        rivals = RankerExamples.joined(
            [ranking_examples(fold, warm, queries[b], rng) for b in batches]
        )
        prior = Scorer(sources.prior_weights)(rivals.features, sources.features)
        yield Examples("ranker", sources.features, rivals.shifted(prior))
        if facts := gather_unlabelled(
            [fold], graph, backwards, warm, _FACTS[warm], seed, Deadline()
        ):
            facts.log_missing[:], facts.weight[:] = np.log(_MISSING_SHARE * len(graph.facts)), 1
            prior = Scorer(prior_weights(sources))(facts.features, names := feature_names(sources))
            yield Examples("triple_scorer", names, facts.shifted(prior))


def pretrain(parts: list[Examples]) -> Perceptrons:
    """One perceptron over all the features. Those that a part lacks count as missing."""
    names = list(dict.fromkeys(name for part in parts for name in part.names))

    def widened(part: Examples, rows: slice) -> np.ndarray:
        features = part.rows.features[rows]
        wide = np.full((len(features), len(names)), np.nan, np.float32)
        wide[:, [names.index(name) for name in part.names]] = features
        return wide

    sample = np.vstack([widened(part, slice(None, None, _SAMPLED)) for part in parts])
    scales, rng = Inputs.fitted(sample, names), np.random.default_rng(0)
    inputs = [replace(p.rows, features=scales.inputs(widened(p, slice(None)))[0]) for p in parts]
    rows = type(inputs[0]).joined(inputs)  # type: ignore[arg-type]
    start = random_member(rows.features.shape[1], _WIDE, _NARROW, rng)
    member = trained(start, rows, np.zeros(len(rows), np.int32), _SCHEDULE, rng, Deadline())
    # All rows were of one relation, whose shift belongs in the bias.
    member[1], member[2] = member[1] + member[2][0], np.zeros_like(member[2])
    return Perceptrons(**vars(scales), members=[member])


def fitted(given: Iterable[Task]) -> dict[str, Perceptrons]:
    parts = [part for seed, task in enumerate(given) for part in examples(*task, seed)]
    kinds = dict.fromkeys(part.kind for part in parts)
    return {kind: pretrain([part for part in parts if part.kind == kind]) for kind in kinds}


if __name__ == "__main__":
    learned = fitted(tasks(Path(sys.argv[1])))
    contents = {kind: PERCEPTRONS.dump(own).contents for kind, own in learned.items()}
    write_weights(WEIGHTS_FILE, contents, indent=None)
