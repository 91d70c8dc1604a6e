"""Learning which paths a wording means, from questions and their answers alone.

The paths that lead from a question's entity to its answers are its possible meanings. Training
raises their total probability, each weighted by how well it fits (maximum marginal likelihood).
A path that fits one example by chance loses to the one that fits all those worded alike.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from kenner.graph.graph import Graph
from kenner.language.asking.examples import Example
from kenner.language.asking.parser import Parsed, Parser
from kenner.language.asking.phrasebook import Phrasebook, features, parts_of
from kenner.language.asking.recalling import content_words, options, topics
from kenner.language.asking.walks import as_paths, connecting, overlaps, unpadded
from kenner.language.asking.words import Words
from kenner.language.choice import best_of_groups
from kenner.learn.linear import minimise
from kenner.support.errors import InputError
from kenner.support.progress import notify, task, track

MOST_EXAMPLES = 20_000
_MOST_PATHS, _RIVALS = 300, 12
_MOST_WEIGHTS = 3_000_000  # the rarest features make room
# A graph that lacks facts loses recall, but a right path keeps its precision.
_RECALL_WEIGHT = 0.1
_SHARPNESS = 4
_EMPTY, _LACKING = 0.2, 0.8  # how well a path fits that leads nowhere, against the best
_FAIR = 0.5  # or against this: a path that reaches nearly everything explains little
_PENALTY, _ITERATIONS = 0.3, 60


class _Case(NamedTuple):
    parsed: Parsed
    answers: np.ndarray
    votes: dict[tuple[int, ...], float]  # for the paths that fit it best


class _Choices(NamedTuple):
    """A row for each (example, mention, path), by example."""

    example: np.ndarray
    wording: np.ndarray
    paths: np.ndarray
    untrained: np.ndarray
    fit: np.ndarray


def learn_phrasebook(parser: Parser, examples: Sequence[Example]) -> Phrasebook:
    if len(examples) > MOST_EXAMPLES:
        raise InputError(
            f"the examples are {len(examples):,}, and the limit is {MOST_EXAMPLES:,}. Give fewer."
        )
    cases = _cases(parser, examples)
    if not cases:
        raise InputError(
            "no example has a path of up to 3 facts from an entity in its question to an answer. "
            "Check that both are named as in the graph."
        )
    if unused := len(examples) - len(cases):
        notify(f"Examples with no path from an entity in the question to an answer: {unused:,}.")
    votes: Counter[tuple[int, ...]] = Counter()
    for case in cases:
        votes.update(case.votes)
    wordings, choices = _choices(
        parser, cases, as_paths(p for p, _ in votes.most_common(_MOST_PATHS))
    )

    counts = Counter(feature for words in wordings for feature in sorted(features(words)))
    room = _MOST_WEIGHTS // len(np.unique(parts_of(choices.paths)))
    names = {name: row for row, (name, _) in enumerate(counts.most_common(room))}
    cells = [
        (row, names[f]) for row, words in enumerate(wordings) for f in features(words) if f in names
    ]
    marks = sparse.csr_array(
        (np.ones(len(cells)), tuple(np.array(cells).T)), (len(wordings), len(names))
    )
    vectors = parser.encoder.vectors([" ".join(words) for words in wordings])
    parts, weights, credit = _fit(marks, vectors, choices)

    # What is kept is what the examples are finally taken to mean.
    meant = best_of_groups(choices.example, credit)
    meant_wordings = (wordings[number] for number in np.unique(choices.wording[meant]))
    words = sorted({word for own in meant_wordings for word in content_words(own)})
    return Phrasebook(
        encoder=parser.encoder.name,
        fingerprint=parser.encoder.fingerprint,
        relations=parser.graph.relations.ids.to_list(),
        features=list(names),
        words=words,
        paths=np.unique(choices.paths[meant], axis=0),
        parts=parts,
        weights=weights.astype(np.float32),
        word_vectors=parser.encoder.vectors(words),
        examples=len(cases),
    )


def _cases(parser: Parser, examples: Sequence[Example]) -> list[_Case]:
    read = parser.parse([example.question for example in examples])
    rows = zip(read, numbered_answers(parser.graph, examples), strict=True)
    cases, index = [], parser.walked
    for parsed, answers in track(rows, "Finding paths", len(examples)):
        fits: dict[tuple[int, ...], float] = {}
        for mention, _ in topics(parser, parsed) if parsed else ():
            paths = connecting(index, mention.nodes[0], answers)
            own = _fits(overlaps(index, mention.nodes[0], paths, answers), len(answers))
            for place in np.argsort(-own, kind="stable")[:_RIVALS]:
                path = unpadded(paths[place])
                fits[path] = max(fits.get(path, 0), own[place])
        if parsed and fits:
            shares = np.array(list(fits.values())) ** _SHARPNESS
            shares *= max(fits.values()) / shares.sum()
            cases.append(_Case(parsed, answers, dict(zip(fits, shares, strict=True))))
    return cases


def numbered_answers(graph: Graph, examples: Sequence[Example]) -> list[np.ndarray]:
    """Each example's answers: the entity with that id, or else all that have that label."""
    names = pl.Series([name for example in examples for name in example.answers], dtype=pl.String)
    by_label = (
        graph.entities.shown.to_frame("name")
        .with_row_index()
        .filter(pl.col("name").is_in(names.implode()))
    )
    labelled = dict(by_label.group_by("name").agg("index").rows())
    meant = {
        name: [number] if number >= 0 else labelled.get(name, [])
        for name, number in zip(names, graph.entities.match(names).tolist(), strict=True)
    }
    return [
        np.array(sorted({n for name in example.answers for n in meant[name]}), np.int32)
        for example in examples
    ]


def _fits(counts: np.ndarray, n_answers: int) -> np.ndarray:
    """An F-measure that leans to precision."""
    hits, reached = counts.T
    return (1 + _RECALL_WEIGHT) * hits / (reached + _RECALL_WEIGHT * n_answers)


def _choices(
    parser: Parser, cases: list[_Case], common: np.ndarray
) -> tuple[list[Words], _Choices]:
    """The `common` paths and the untrained favourites, for each mention of each example."""
    numbers: dict[Words, int] = {}
    rows, nodes = [], parser.nodes
    for number, case in enumerate(track(cases, "Trying paths", len(cases))):
        own = []
        for entity, words, paths, scores, _ in options(parser, case.parsed, common):
            counts = overlaps(parser.walked, entity, paths, case.answers)
            usual = nodes.suiting(entity)[paths[:, 0]] * np.exp(nodes.flow(paths))
            wording = np.full(len(paths), numbers.setdefault(words, len(numbers)))
            own.append((wording, paths, scores, counts, usual))
        wording, paths, scores, counts, usual = map(np.concatenate, zip(*own, strict=True))
        fit = _fits(counts, len(case.answers))
        if best := fit.max(initial=0):
            # A path that leads nowhere may only lack its facts, above all if answers are unreached.
            lacking = 1 - counts[fit.argmax(), 0] / len(case.answers)
            empty = (counts[:, 1] == 0) * (_EMPTY + _LACKING * lacking) * np.sqrt(usual)
            fit = best * (fit / best) ** _SHARPNESS + empty * max(best, _FAIR)
            rows.append((np.full(len(fit), number), wording, paths, scores, fit))
    if not rows:
        raise InputError("the examples' answers are reached only by paths that are too unusual.")
    return list(numbers), _Choices(*map(np.concatenate, zip(*rows, strict=True)))


def _fit(
    marks: sparse.csr_array, vectors: np.ndarray, choices: _Choices
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The parts of paths, their weights, and each choice's share of the credit for its example."""
    distinct, path = np.unique(choices.paths, axis=0, return_inverse=True)
    codes = parts_of(distinct)
    parts = np.unique(codes[codes >= 0])
    rows, slots = np.nonzero(codes >= 0)
    columns = np.searchsorted(parts, codes[rows, slots])
    made_of = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(distinct), len(parts)))
    # Examples with one wording share their corrections, which are worked out once.
    pairs, pair = np.unique(choices.wording * len(distinct) + path, return_inverse=True)
    cells = made_of[pairs % len(distinct)].tocoo()
    places = (pairs // len(distinct))[cells.row] * len(parts) + cells.col
    summing = sparse.csr_array(
        (cells.data, (cells.row, places)), (len(pairs), len(vectors) * len(parts))
    )
    starts = np.flatnonzero(np.diff(choices.example, prepend=-1))
    sizes, n_marks = np.diff(starts, append=len(path)), marks.shape[1]

    def evaluate(flat: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        weights = flat.reshape(-1, len(parts))
        by_part = marks @ weights[:n_marks] + vectors @ weights[n_marks:]  # (wordings, parts)
        scores = choices.untrained + (summing @ by_part.ravel())[pair]
        top = np.maximum.reduceat(scores, starts).clip(0)
        odds = np.exp((scores - np.repeat(top, sizes)).clip(-200))
        total = np.add.reduceat(odds, starts) + np.exp(-top)  # with "no path fits"
        fitting = np.add.reduceat(odds * choices.fit, starts)
        credit = odds * choices.fit / np.repeat(fitting, sizes)
        by_pair = np.bincount(pair, odds / np.repeat(total, sizes) - credit)
        back = (summing.T @ by_pair).reshape(by_part.shape)
        gradient = np.vstack([marks.T @ back, vectors.T @ back]).ravel() + _PENALTY * flat
        return np.log(total / fitting).sum() + _PENALTY / 2 * flat @ flat, gradient, credit

    with task("Learning wordings", _ITERATIONS) as advance:
        start = np.zeros((n_marks + vectors.shape[1]) * len(parts))
        best = minimise(evaluate, start, _ITERATIONS, memory=5, advance=advance)
    return parts, best.reshape(-1, len(parts)), evaluate(best)[2]
