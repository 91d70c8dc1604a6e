"""All that a model finds in its graph, gathered for one page."""

from pathlib import Path
from typing import Protocol

import polars as pl

from kenner.api.rendering.report import Findings, page
from kenner.core.records import check_top
from kenner.curation.matching.listing import DOUBTFUL
from kenner.evaluation.report import FitReport
from kenner.graph.graph import Graph
from kenner.io.writers.findings import LIKELY
from kenner.support.errors import OutputError
from kenner.support.files import PathLike, check_writable, replacing


class Model(Protocol):
    report: FitReport

    @property
    def graph(self) -> Graph: ...
    def capabilities(self) -> list[str]: ...
    def time(self) -> str | None: ...
    def gaps(self) -> pl.DataFrame: ...
    def suggest(self, *, top: int, why: bool) -> pl.DataFrame: ...
    def audit(self, *, top: int, why: bool) -> pl.DataFrame: ...
    def duplicates(self, *, min_probability: float, why: bool, relations: bool) -> pl.DataFrame: ...
    def constraints(self) -> pl.DataFrame: ...
    def merges(self) -> pl.DataFrame: ...
    def conflicts(self) -> pl.DataFrame: ...


def write_report(model: Model, path: PathLike, top: int, title: str | None) -> Findings:
    check_top(top)
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"cannot write {path}: the report is a page. End its name in .html.")
    check_writable(path)
    found = findings(model, top)
    text = page(found, title)
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", "replace")
    return found


def findings(model: Model, top: int) -> Findings:
    """One row more than is shown tells whether a list goes on."""
    can, graph = model.capabilities(), model.graph
    audits = "audit" in can and len(graph.facts) > 1
    pairs = model.duplicates(min_probability=DOUBTFUL, why=True, relations=True)
    return Findings(
        size=graph.summary(),
        fit=model.report,
        time=model.time(),
        top=top,
        gaps=pl.DataFrame() if graph.time_kind else model.gaps(),
        missing=model.suggest(top=top + 1, why=True) if "suggest" in can else None,
        wrong=model.audit(top=top + 1, why=True) if audits else None,
        doubled=pairs.filter(pl.col("probability") >= LIKELY),
        constraints=model.constraints(),
        merged=model.merges(),
        conflicts=model.conflicts(),
    )
