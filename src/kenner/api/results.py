"""The results that are more than one table, and how each shows itself in a notebook."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

import polars as pl

from kenner.api.rendering import html
from kenner.api.rendering.plots import plot_reliability
from kenner.api.rendering.reason_plot import plot_reasons
from kenner.evaluation.link_prediction import Figures
from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.graph.wording import Reason
from kenner.support.files import PathLike

_SHOWN, _LIKELY = 12, 0.1


@dataclass(frozen=True)
class Prediction:
    """One query, with None at its open end, and its answers from best to worst."""

    head: str | None
    relation: str
    tail: str | None
    answers: pl.DataFrame  # entity, label, probability, known, score, share; and any reasons
    error: str | None = None
    time: str | None = None  # of the query, if the model is dated
    stored: Sequence[dict[str, Any]] = ()  # the known answers, each with `entity` and `label`
    is_limited: bool = False  # by `among` or `type`

    @property
    def summary(self) -> list[str]:
        """What a person should read before the answers."""
        labels = [row["label"] for row in self.stored]
        more = f" and {len(labels) - _SHOWN:,} more" * (len(labels) > _SHOWN)
        lines = [f"Stored: {', '.join(labels[:_SHOWN])}{more}."] * bool(labels)
        chances = self.answers.filter(~pl.col("known"))["probability"]
        if chances.count() and not (chances >= _LIKELY).any():
            unlikely = "Nothing is likely to be missing." if labels else "No answer is likely."
            lines.append("None of the answers on offer is likely." if self.is_limited else unlikely)
        return lines

    def _repr_html_(self) -> str:
        title = f"<p>{html.title(self.head or '?', self.relation, self.tail or '?', self.time)}</p>"
        if self.error:
            return html.block(title, f"<p>{html.cell(self.error)}</p>")
        rows = self.answers.to_dicts()
        for row in rows:
            if "reasons" in row:
                row["reasons"] = " ".join(reason["text"] for reason in row["reasons"])
        title += "".join(f"<p>{html.cell(line)}</p>" for line in self.summary)
        return html.block(title, html.table(self.answers.columns, (row.values() for row in rows)))


@dataclass(frozen=True)
class Explanation:
    head: str
    relation: str
    tail: str
    probability: float | None
    known: bool
    reasons: list[Reason]
    # Each evidence source's signed share of the ranker's score; empty for a settled fact.
    shares: dict[str, float]
    time: str | None = None  # if the model is dated
    # Of the `entities` and `relations` in the fact and its reasons, by id.
    labels: dict[str, dict[str, str]] = field(default_factory=dict, repr=False)

    @property
    def fact(self) -> list[str]:
        """As a reason cites one: three ids, and the time if there is one."""
        return [self.head, self.relation, self.tail, *filter(None, [self.time])]

    @property
    def cited(self) -> list[list[str]]:
        """The other facts that the reasons rest on."""
        return [fact for why in self.reasons if why.kind != "stored" for fact in why.facts]

    def label(self, kind: str, name: str) -> str:
        return self.labels.get(kind, {}).get(name, name)

    def plot(self, path: PathLike | BytesIO, further: Sequence[list[str]] = ()) -> None:
        """Draw the cited facts as a graph, and any `further` facts in a paler colour."""
        plot_reasons(
            self.fact, self.probability, self.known, self.cited, further, self.labels, path
        )

    def _repr_html_(self) -> str:
        head, tail = (self.label("entities", end) for end in (self.head, self.tail))
        title = html.title(head, self.label("relations", self.relation), tail, self.time)
        chance = "stored" if self.known else f"probability {html.cell(self.probability)}"
        reasons = [(why.kind, why.text, why.confidence) for why in self.reasons]
        return html.block(
            f"<p>{title}: {chance}</p>",
            html.picture(self.plot, "The cited facts", 760) if self.cited else "",
            html.table(["kind", "reason", "confidence"], reasons),
        )


class Evaluation(Figures):
    def plot(self, path: PathLike | BytesIO) -> None:
        """Draw the reliability plot as PNG, SVG or PDF."""
        plot_reliability(self.reliability, self.calibration_error, path)

    def _repr_html_(self) -> str:
        figures = {name: value for name, value in self.to_dict().items() if type(value) is not list}
        return html.block(
            html.table(list(figures), [figures.values()]),
            "" if self.calibration_error is None else html.picture(self.plot, "Reliability", 400),
        )


def labels_of(graph: Graph, facts: Iterable[Sequence[Any]]) -> dict[str, dict[str, str]]:
    """What people read for each id in `facts`, under `entities` and `relations`."""

    def by_id(names: Names, wanted: set[str]) -> dict[str, str]:
        ids = pl.Series(sorted(wanted), dtype=pl.String)
        labels = names.at(names.numbers(ids), labels=True).fill_null(ids)
        return dict(zip(ids, labels, strict=True))

    rows = list(facts)
    return {
        "entities": by_id(graph.entities, {row[end] for row in rows for end in (0, 2)}),
        "relations": by_id(graph.relations, {row[1] for row in rows}),
    }
