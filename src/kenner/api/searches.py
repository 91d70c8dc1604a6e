"""The long searches that fill a review's queues. Each learns from the decisions so far."""

import polars as pl

from kenner.api import dated
from kenner.api.model import Model
from kenner.api.reviewing import Review
from kenner.core.contract import Explains
from kenner.core.records import with_reasons
from kenner.curation import agreement, queues
from kenner.curation.decisions import Row, key
from kenner.curation.matching.listing import DOUBTFUL


def missing(
    review: Review, model: Model, relation: str | None, top: int, time: str | None
) -> list[Row]:
    """The decided ones among them stay, without reasons, since an undo brings them back."""
    standing, informed = review.against(model), review.informed(model)
    decided = sum(row["status"] == "unknown" for row in standing.facts)
    table = informed.suggest(relation, top=top + decided, time=time)
    rows = agreement.compared(model.graph, found := table.to_dicts())
    undecided = queues.undecided(model.beliefs, standing, rows)
    shown, spare = ({*map(key, own)} for own in (undecided[:top], undecided[top:]))
    method = dated.at(model.method, dated.time_of(model.method, time, quietly=True))
    if shown and isinstance(method, Explains):
        places = [place for place, row in enumerate(found) if key(row) in shown]
        explained = with_reasons(table[places], method, agreement.numbers(rows)[places])
        for place, row in zip(places, explained.to_dicts(), strict=True):
            found[place] = row
    return [row for row in found if key(row) not in spare]


def wrong(review: Review, model: Model, relation: str | None, top: int) -> list[Row]:
    judged = [row for row in review.standing(model) if row["status"] == "stored"]
    decisions = _verdicts(agreement.exported_facts(judged), "head", "relation", "tail")
    return model.audit(relation, top=top, decisions=decisions, why=True).to_dicts()


def doubled(review: Review, model: Model, top: int) -> list[Row]:
    judged = [row for row in review.against(model).pairs if row["pending"]]
    decisions = _verdicts(agreement.exported_pairs(judged), "entity", "other")
    found = model.duplicates(top=top, min_probability=DOUBTFUL, decisions=decisions, why=True)
    return found.to_dicts()


def _verdicts(decisions: pl.DataFrame, *names: str) -> pl.DataFrame | None:
    return decisions.select(*names, "verdict") if decisions.height else None
