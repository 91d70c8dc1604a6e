"""A review: people's decisions, and a model's findings in the light of them."""

import threading
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from kenner.api import explaining, lifecycle
from kenner.api.model import Model
from kenner.api.results import labels_of
from kenner.core import feedback
from kenner.curation import agreement, learning
from kenner.curation.agreement import Statement
from kenner.curation.decisions import Decisions, Row, key
from kenner.io.writers import write
from kenner.query import Query
from kenner.query.sparql import parse
from kenner.support.files import locked

_PREDICTED_WITHOUT_LIMIT = 20
_LEARNED_AT_ONCE = 400  # of many more, `learning.reviewed` would take only a sample


@dataclass(frozen=True)
class Informed:
    """A model, with the verdicts that it has learned from though its graph does not hold them."""

    model: Model
    taught: dict[Statement, str] = field(default_factory=dict)

    def by(self, decided: list[Row]) -> "Informed":
        """Informed by just these standing decisions. Only the new ones are scored."""
        beliefs = self.model.beliefs
        wanted = {} if beliefs.graph.time_kind else agreement.open_verdicts(beliefs, decided)
        if wanted == self.taught:
            return self
        undone = _facts([one for one in self.taught if one not in wanted])
        beliefs = beliefs.deciding(beliefs.decisions.without(undone))
        new = [one for one in wanted if self.taught.get(one) != wanted[one]]
        for start in range(0, len(new), _LEARNED_AT_ONCE):
            part = new[start : start + _LEARNED_AT_ONCE]
            accepted = np.array([wanted[one] == "accepted" for one in part])
            learned = learning.reviewed(beliefs, _facts(part)[accepted], _facts(part)[~accepted])
            beliefs = beliefs.deciding(learned)
        return Informed(Model(self.model.name, beliefs, self.model.report), wanted)


class Review:
    """It outlasts any one model, so each verb takes the model, as it is in its file.

    Findings leave out the rejected, and their probabilities have learned from every decision.
    """

    def __init__(self, path: Path) -> None:
        self.decisions = Decisions(path)
        self._learning = threading.Lock()
        self._latest: tuple[Model, object, Informed] | None = None
        self._ranking = lru_cache(maxsize=1)(_ranking)

    def informed(self, model: Model) -> Model:
        """The model once it has learned from the decisions. It is kept until either changes."""
        with self._learning:
            version, latest = self.decisions.version(), self._latest
            if latest is None or latest[0] is not model:
                latest = model, None, Informed(model)
            if latest[1] != version:
                latest = model, version, latest[2].by(self.standing(model))
            self._latest = latest
            return latest[2].model

    def decide(
        self,
        model: Model,
        head: str,
        relation: str,
        tail: str,
        time: str | None,
        verdict: str,
        probability: float | None,
    ) -> Row:
        fact = explaining.find_fact(model.graph, (head, relation, tail))
        head, relation, tail = model.graph.name(fact).row(0)
        return self.decisions.record((head, relation, tail, model.time(time)), verdict, probability)

    def standing(self, model: Model) -> list[Row]:
        return agreement.standing(model.graph, self.decisions)

    def queue(self, model: Model, kind: str, found: Row) -> Row:
        """What a `suggest` or an `audit` found, less what has been decided or settled since."""
        status, decided = "stored" if kind == "audit" else "unknown", self.standing(model)
        facts = agreement.undecided(model.beliefs, decided, found["facts"], status)[: found["top"]]
        if kind == "suggest":
            found = found | {"precision": agreement.precision(model.beliefs, decided)}
            if facts and not model.graph.time_kind:
                own = tuple(map(tuple, agreement.numbered(model.graph, facts).tolist()))
                ranking = self._ranking(self.informed(model), own)
                facts = [facts[place] | changes for place, changes in ranking]
        reasons = (reason for row in found["facts"] for reason in row.get("reasons", ()))
        labels = labels_of(model.graph, (fact for reason in reasons for fact in reason["facts"]))
        return found | {"facts": facts, "labels": labels}

    def apply(self, model: Model, path: Path) -> list[Row]:
        """Rewrite the model's file to agree with the decisions. Gives those that changed it."""
        dated = bool(model.graph.time_kind)
        pending = [row for row in self.standing(model) if row["pending"]]
        accepted, rejected = (
            agreement.facts_frame([row for row in pending if row["verdict"] == verdict], dated)
            for verdict in ("accepted", "rejected")
        )
        if pending:
            removal: Row = {"retract" if dated else "false": rejected} if rejected.height else {}
            with locked(path):
                own = lifecycle.load(path)
                # `update` doubts that added facts come from a review. These do, and count whole.
                learned, before = _learned(own, self.standing(own)), own.graph
                added = [accepted] * bool(accepted.height)
                own.update(*added, **removal, overrule=True, names="ids", allow_gap=True)
                if not dated:
                    learned = learned.followed_by(learning.removals(before, own.graph))
                Model(own.name, own.beliefs.deciding(learned), own.report).save(path)
            self.decisions.mark_applied([row["id"] for row in pending])
        return pending

    def export(self, model: Model, verdict: str | None, path: Path) -> None:
        write(agreement.exported(model.graph, self.decisions, verdict), path, graph=model.graph)

    def suggest_for(self, model: Model, entity: str, time: str | None, top: int) -> list[Row]:
        """As `Model.suggest_for`, each fact with its `decision`."""
        own = model.graph.entities.ids[model.graph.entities.find(entity)]
        rejected = self.decisions.rejected(own, model.time(time))
        found = self.informed(model).suggest_for(entity, top=top, exclude=rejected, time=time)
        decided = self.decisions.about(own)
        return [row | {"decision": decided.get(key(row))} for row in found.to_dicts()]

    def explain(self, model: Model, fact: tuple[str, str, str], time: str | None) -> Row:
        """As `Model.explain`, with the `decision`. A model without reasons gives a probability."""
        beliefs = self.informed(model).beliefs
        found = asdict(explaining.explain(beliefs, fact, time, need_reasons=False))
        return found | {"decision": self.decisions.about(found["head"]).get(key(found))}

    def query(self, model: Model, text: str, top: int, known: bool, seconds: float) -> Row:
        """The `answers` of `Model.query`, and the `labels` of their edges."""
        rows = self._answers(model, text, top, known, seconds)
        edges = (key(edge) for row in rows for edge in row["edges"])
        return {"answers": rows, "labels": labels_of(model.graph, edges)}

    def select(
        self, model: Model, text: str, top: int, predicted: bool, seconds: float
    ) -> tuple[list[str], list[Row]]:
        """A query's variables, and its stored answers with as many predicted ones as its LIMIT."""
        query = parse(text)
        rows = self._answers(model, query, top, True, seconds)
        names = [variable.name for variable in query.selected]
        names = names or (list(rows[0]["bindings"]) if rows else [])
        # Nearly every entity is a predicted answer with some tiny probability.
        most = _PREDICTED_WITHOUT_LIMIT if query.limit is None else query.limit
        return names, rows[: sum(row["known"] for row in rows) + most * predicted]

    def _answers(
        self, model: Model, query: str | Query, top: int, known: bool, seconds: float
    ) -> list[Row]:
        """Without those whose best bindings need a rejected fact."""
        rejected = {key(row) for row in self.decisions.standing() if row["verdict"] == "rejected"}
        answers = self.informed(model).query(query, top=top, known=known, seconds=seconds)
        return [
            row
            for row in answers.to_dicts()
            if not any(key(edge) in rejected and not edge["stored"] for edge in row["edges"])
        ]


def _ranking(model: Model, numbers: tuple[Statement, ...]) -> list[tuple[int, Row]]:
    """The places of these suggestions in the order of `suggest`, each with its present figures."""
    facts = _facts(list(numbers))
    (score, probability), _ = model.beliefs.assess(facts)
    implied = model.graph.patterns.is_implied(facts)
    order = np.lexsort((-np.where(np.isnan(probability), score, probability), implied))
    chances = [None if np.isnan(chance) else chance for chance in probability.tolist()]
    return [(n, {"probability": chances[n], "implied": bool(implied[n])}) for n in order.tolist()]


def _learned(model: Model, decided: list[Row]) -> feedback.Decisions:
    """What the model has learned once these are applied. It forgets those that they reverse."""
    overruled = [row for row in decided if row["pending"] and row["status"] != "unknown"]
    facts = _facts(agreement.statements(model.beliefs, overruled))
    return Informed(model).by(decided).model.beliefs.decisions.without(facts)


def _facts(statements: list[Statement]) -> np.ndarray:
    return np.array(statements, np.int32).reshape(-1, 3)
