"""Bringing a model into line with a review's decisions."""

from dataclasses import dataclass, field

import numpy as np

from kenner.api.model import Model
from kenner.curation import agreement, learning
from kenner.curation.agreement import Standing, Statement
from kenner.curation.decisions import FOLLOWS, Row

_LEARNED_AT_ONCE = 400  # of many more, `learning.reviewed` would take only a sample


@dataclass(frozen=True)
class Informed:
    """A model, with the verdicts that it has learned from though its graph does not hold them."""

    model: Model
    taught: dict[Statement, str] = field(default_factory=dict)

    def by(self, decided: list[Row]) -> "Informed":
        """Informed by just these standing decisions. Only the new ones are scored."""
        beliefs = self.model.beliefs
        # A correction was never suggested, so it says nothing of how good suggestions are.
        judged = [row for row in decided if row["queue"] != FOLLOWS]
        wanted = {} if beliefs.graph.time_kind else agreement.open_verdicts(beliefs, judged)
        if wanted == self.taught:
            return self
        if undone := [one for one in self.taught if one not in wanted]:
            beliefs = beliefs.deciding(beliefs.decisions.without(_facts(undone)))
        new = [one for one in wanted if self.taught.get(one) != wanted[one]]
        for start in range(0, len(new), _LEARNED_AT_ONCE):
            part = new[start : start + _LEARNED_AT_ONCE]
            accepted = np.array([wanted[one] == "accepted" for one in part])
            learned = learning.reviewed(beliefs, _facts(part)[accepted], _facts(part)[~accepted])
            beliefs = beliefs.deciding(learned)
        return Informed(Model(self.model.name, beliefs, self.model.report), wanted)


def fit_of(model: Model) -> str:
    """A name that all updates of one fit share, and no other fit."""
    return f"{model.name} {model.report.seed} {model.report.seconds!r}"


def applied(model: Model, pending: Standing) -> Model:
    """A new model that has taken these decisions in, and has learned from them."""
    before, dated = model.graph, bool(model.graph.time_kind)
    accepted, rejected = (
        agreement.facts_frame(pending.pending(verdict=verdict).facts, dated)
        for verdict in ("accepted", "rejected")
    )
    changes: Row = {"retract" if dated else "false": rejected} if rejected.height else {}
    if pending.pairs:
        changes["merge"] = agreement.exported_pairs(pending.pairs)["entity", "other", "verdict"]
    # `update` doubts that added facts come from a review. These do, and count whole.
    overruled = [row for row in pending.facts if row["status"] != "unknown"]
    learned = Informed(model).by(pending.facts).model.beliefs.decisions
    learned = learned.without(_facts(agreement.statements(model.beliefs, overruled)))
    own, added = model.snapshot(), [accepted] * bool(accepted.height)
    own.update(*added, **changes, overrule=True, names="ids", allow_gap=True)
    if not dated:
        learned = learned.followed_by(learning.removals(before, own.graph))
    return Model(own.name, own.beliefs.deciding(learned), own.report)


def lost_by(model: Model, standing: Standing) -> Standing:
    """The applied decisions that this model never got: it is of a new fit, or was not saved.

    One that it got and has lost since was taken back on purpose, by `update`.
    """

    def own(rows: list[Row]) -> list[Row]:
        return [row for row in rows if row["applied"] and row["fit"] != fit_of(model)]

    pending = standing.pending()
    return Standing(own(pending.facts), own(pending.pairs))


def _facts(statements: list[Statement]) -> np.ndarray:
    return np.array(statements, np.int32).reshape(-1, 3)
