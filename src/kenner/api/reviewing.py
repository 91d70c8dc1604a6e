"""A review: people's decisions, and a model's findings in the light of them."""

from dataclasses import asdict
from pathlib import Path

from kenner.api import explaining, lifecycle
from kenner.api.model import Model
from kenner.api.results import labels_of
from kenner.curation import agreement
from kenner.curation.decisions import Decisions, Row, key
from kenner.io.writers import write
from kenner.query import Query
from kenner.query.sparql import parse

_PREDICTED_WITHOUT_LIMIT = 20


class Review:
    """It outlasts any one model, so each verb takes the model. Findings leave out the rejected."""

    def __init__(self, path: Path) -> None:
        self.decisions = Decisions(path)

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
        status = "stored" if kind == "audit" else "unknown"
        facts = agreement.undecided(model.graph, self.decisions, found["facts"], status)
        reasons = (reason for row in found["facts"] for reason in row.get("reasons", ()))
        labels = labels_of(model.graph, (fact for reason in reasons for fact in reason["facts"]))
        return found | {"facts": facts[: found["top"]], "labels": labels}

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
            lifecycle.update(path, *[accepted] * bool(accepted.height), **removal)
            self.decisions.mark_applied([row["id"] for row in pending])
        return pending

    def export(self, model: Model, verdict: str | None, path: Path) -> None:
        write(agreement.exported(model.graph, self.decisions, verdict), path)

    def suggest_for(self, model: Model, entity: str, time: str | None, top: int) -> list[Row]:
        """As `Model.suggest_for`, each fact with its `decision`."""
        own = model.graph.entities.ids[model.graph.entities.find(entity)]
        rejected = self.decisions.rejected(own, model.time(time))
        rows = model.suggest_for(entity, top=top, exclude=rejected, time=time).to_dicts()
        decided = self.decisions.about(own)
        return [row | {"decision": decided.get(key(row))} for row in rows]

    def explain(self, model: Model, fact: tuple[str, str, str], time: str | None) -> Row:
        """As `Model.explain`, with the `decision`. A model without reasons gives a probability."""
        found = asdict(explaining.explain(model.beliefs, fact, time, need_reasons=False))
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
        return [
            row
            for row in model.query(query, top=top, known=known, seconds=seconds).to_dicts()
            if not any(key(edge) in rejected and not edge["stored"] for edge in row["edges"])
        ]
