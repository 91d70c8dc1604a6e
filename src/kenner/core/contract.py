"""What a method must do to sit behind `Model`, and what it may do besides.

Methods work on numbers. Names, files and presentation are the `Model`'s business.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.wording import Reason
from kenner.rules.book import RuleBook
from kenner.support.errors import InputError, UnsupportedError
from kenner.support.progress import Deadline


class State(NamedTuple):
    """A method as data, for the model file."""

    settings: Mapping[str, Any]  # JSON
    arrays: Mapping[str, np.ndarray]


class Assessment(NamedTuple):
    """One value a fact."""

    score: np.ndarray  # higher is likelier
    # That it is true, if its relation lacks as many facts as it has; if dated, that it happens.
    log_odds: np.ndarray  # NaN if the method is not calibrated


Merit = Callable[[np.ndarray, Assessment], np.ndarray]  # what each fact is worth to the asker


class Scope(NamedTuple):
    """Where to look for missing facts."""

    relations: np.ndarray
    tails: np.ndarray | None  # a mask over the entities


@dataclass(frozen=True)
class FitRequest:
    seed: int = 0
    deadline: Deadline = field(default_factory=Deadline)
    start: "Method | None" = None  # continue from this; its graph's numbers are a prefix of ours
    settings: Mapping[str, Any] = field(default_factory=dict)
    device: str = "cpu"
    checkpoint: Path | None = None
    encoder: str | None = None  # given if the method is to read text
    minutes: float = math.inf  # the budget that `deadline` began with
    valid_only_tunes: bool = False  # the validation facts may stop and choose, but teach nothing
    # Given with an earlier export: the (n, 3) facts added since, or none if they are too few.
    added: np.ndarray | None = None

    def refuse(self, *parts: str) -> None:
        """Raise if one of these fields, which the method cannot honour, was given."""
        for part in parts:
            if getattr(self, part) != getattr(FitRequest(), part):
                flag = {"start": "from", "settings": "set", "encoder": "text"}.get(part, part)
                raise InputError(f"this method does not take --{flag}. Leave it out.")


class Ranks(Protocol):
    @property
    def graph(self) -> Graph: ...

    def rank(self, queries: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        """(q, entities) scores for (q, 2) queries; only those of unknown facts are used.

        A row must not depend on the other queries. `allowed` marks the entities of interest.
        """

    def answer_shares(
        self, query: np.ndarray, scores: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        """That each of `answers` is true, if the query lacks one. `scores` is its row."""


class Answerer(Ranks, Protocol):
    """It may also have a `completeness`, if its fit estimated one."""

    def edges(self, facts: np.ndarray) -> np.ndarray:
        """Each fact as the edge by which `assess` scores it."""

    def assess(self, facts: np.ndarray) -> Assessment:
        """Of unknown facts."""


class Method(Answerer, Protocol):
    @classmethod
    def fit(cls, graph: Graph, request: FitRequest) -> tuple[Self, np.ndarray]:
        """The method, and the `relation_ranks` of held-out queries that it never learned from."""

    @classmethod
    def restore(cls, graph: Graph, state: State) -> Self: ...

    def state(self) -> State: ...


@runtime_checkable
class Forecasts(Protocol):
    """forecast"""

    learned_until: int  # the time of the last fact that its weights have met

    @property
    def graph(self) -> Graph: ...

    @property
    def next_time(self) -> int: ...

    def at(self, time: int, end: int | None = None) -> Answerer:
        """What answers for `time`, from the facts before it and before `end`."""

    def updated(self, graph: Graph) -> Self: ...


@runtime_checkable
class Explains(Protocol):
    """give reasons"""

    def reasons(self, edge: np.ndarray) -> list[Reason]: ...

    def source_shares(self, edges: np.ndarray) -> list[dict[str, float]]:
        """For each edge, each evidence source's signed share of its score, if it has sources."""


@runtime_checkable
class HasSubgraph(Protocol):
    """show the subgraph that it reasoned over"""

    def subgraph(self, edge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(n, 4) events, as edges, that it kept, and their weights."""


@runtime_checkable
class HasRules(Protocol):
    """list rules"""

    @property
    def rules(self) -> RuleBook: ...


@runtime_checkable
class HasVectors(Protocol):
    """give vectors"""

    def entity_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        """The entities that have a vector, and those vectors."""

    def likeness(self, entity: int) -> np.ndarray:
        """(entities,) how alike each is to `entity`: at most 1, and NaN where unknown."""


@runtime_checkable
class HasLogits(Protocol):
    """answer complex queries"""

    def logits(self, queries: np.ndarray) -> np.ndarray:
        """(q, entities) float32, cheaply: a softmax over a row gives each answer its share."""


@runtime_checkable
class HasValidation(Protocol):
    """forget its validation facts"""

    def without_validation(self) -> Method:
        """The same, not knowing the validation facts."""


@runtime_checkable
class HasComplexVectors(Protocol):
    """run CQD, which needs the default method or complex"""

    def complex_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        """ComplEx's complex64 vectors: (entities, d) and (directed relations, d)."""


class Geometry(NamedTuple):
    """One relation in an embedding. None where the embedding has no such part."""

    symmetry: float | None = None  # of its matrix: from -1 (antisymmetric) to 1
    translation: float | None = None  # the length of its offset
    eigenvalues: np.ndarray | None = None  # of its matrix, in any order

    @classmethod
    def of_matrix(cls, matrix: np.ndarray) -> "Geometry":
        """Its symmetry is the correlation of the entries off the diagonal with their mirrors."""
        off = ~np.eye(len(matrix), dtype=bool)
        varies = off.any() and matrix[off].std() > 0
        symmetry = float(np.corrcoef(matrix[off], matrix.T[off])[0, 1]) if varies else None
        return cls(symmetry, None, np.linalg.eigvals(matrix))

    @classmethod
    def of_complex(cls, diagonal: np.ndarray) -> "Geometry":
        """The real parts are the symmetric part of the matrix, the others its antisymmetric."""
        symmetry = (diagonal**2).real.sum() / max((np.abs(diagonal) ** 2).sum(), 1e-30)
        return cls(float(symmetry), None, diagonal)


@runtime_checkable
class HasGeometry(Protocol):
    """describe its relations"""

    def geometry(self, relation: int) -> Geometry: ...


@runtime_checkable
class HasAttention(Protocol):
    """show attention over concepts; only itransf has it"""

    def attention_table(self) -> np.ndarray:
        """(relations, 2, concepts): for the head, then the tail."""


@runtime_checkable
class Suggests(Protocol):
    """suggest facts"""

    def suggest(
        self, count: int, scope: Scope, merit: Merit
    ) -> Iterator[tuple[np.ndarray, Assessment]]:
        """Batches of unknown facts, in any order, that hold the `count` likeliest it can find.

        A method may use `merit` to give up early where it finds nothing of worth.
        """


def classifies(method: Answerer) -> bool:
    """Whether its scores are log odds of true against false, learned from as many of each."""
    return bool(getattr(method, "has_classifier", False))


@runtime_checkable
class Updates(Protocol):
    """be updated without a new fit"""

    def updated(self, graph: Graph) -> Method:
        """This method over a changed graph in which all old numbers still hold."""


@runtime_checkable
class ReadsText(Updates, Protocol):
    """read descriptions"""

    @property
    def reads_text(self) -> bool: ...


def capable(method: Ranks, capability: Any) -> Any:
    """`method`, if it has the capability. A capability's docstring completes the message."""
    if not isinstance(method, capability):
        raise inability(method.graph, capability.__doc__)
    return method


def inability(graph: Graph, what: str) -> UnsupportedError:
    hint = " It is dated; `fit --no-time` ignores times." * bool(graph.time_kind)
    return UnsupportedError(f"this model cannot {what}.{hint}")
