"""A review: people's decisions, and a model's findings in the light of them."""

import json
import re
import threading
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from kenner.api import applying, explaining, lifecycle
from kenner.api.applying import Informed, fit_of
from kenner.api.model import Model
from kenner.api.results import labels_of
from kenner.curation import agreement, queues
from kenner.curation.agreement import Standing
from kenner.curation.decisions import PAIR, Decisions, Entry, Row, key
from kenner.io.writers import write
from kenner.support.errors import ConflictError, InputError, KennerError, UnknownNameError
from kenner.support.files import locked

_PAIR_VERDICTS = {"accepted": "merged", "rejected": "kept apart"}


def stem_of(model: Path) -> str:
    """drugs.kenner and drugs.2.kenner have one stem, and so share their decisions."""
    return re.sub(r"\.\d+$", "", model.stem)


def store_beside(model: Path) -> Path:
    return model.with_name(f"{stem_of(model)}.decisions.sqlite")


class Review:
    """It outlasts any one model, so each verb takes the model.

    Findings leave out the rejected, and their probabilities have learned from every decision.
    """

    def __init__(self, path: Path) -> None:
        self.decisions = Decisions(path)
        self._learning, self._ordering = threading.Lock(), threading.Lock()
        self._latest: tuple[Model, Standing | None, Informed] | None = None
        self._against = lru_cache(1)(lambda model, _: Standing.of(model.graph, self.decisions))
        self._queue = lru_cache(len(queues.QUEUES))(_queue)

    def release(self) -> None:
        """Let go of the models that it has been given."""
        self._against.cache_clear()
        self._queue.cache_clear()
        self._latest = None

    def against(self, model: Model) -> Standing:
        """The decisions as this model sees them. They are kept until either changes."""
        return self._against(model, self.decisions.version())

    def standing(self, model: Model) -> list[Row]:
        """The decisions on facts, the latest first."""
        return self.against(model).facts

    def informed(self, model: Model) -> Model:
        """The model once it has learned from the decisions."""
        with self._learning:
            standing, latest = self.against(model), self._latest
            if latest is None or latest[0] is not model:
                latest = model, None, Informed(model)
            if latest[1] is not standing:
                latest = model, standing, latest[2].by(standing.facts)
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
        replaces: int | None = None,
    ) -> Row:
        """The decision that then stands. Deciding the same again records nothing.

        `replaces` is the id of the decision that the caller saw, or 0 if it saw none. Another one,
        to the contrary, is then a conflict.
        """
        names = model.graph.name(explaining.find_fact(model.graph, (head, relation, tail)))
        (row,) = agreement.compared(
            model.graph, [names.row(0, named=True) | {"time": model.time(time)}]
        )
        with self.decisions.transaction():
            earlier = self.decisions.latest(key(row))
            if earlier and earlier["verdict"] == verdict:
                return earlier
            if earlier and replaces not in (None, earlier["id"]):
                raise _conflict([(row, earlier)])
            queue = (earlier and earlier["queue"]) or queues.queue_for(row["status"])
            return self.decisions.record([Entry(key(row), verdict, probability, queue)])[0]

    def decide_pair(self, model: Model, entity: str, other: str, verdict: str) -> Row:
        """Whether two entities, by id, are one. A merge keeps `entity`."""
        names = model.graph.as_written().entities
        ends = [names.ids[names.find(end)] for end in (entity, other)]
        if ends[0] == ends[1]:
            raise InputError("a pair needs two entities.")
        entry = Entry((ends[0], PAIR, ends[1], None), verdict, None, queues.Doubled.kind)
        with self.decisions.transaction():
            row = self.decisions.latest(entry.fact)
            if not row or row["verdict"] != verdict:
                (row,) = self.decisions.record([entry])
        return row | {"entity": row["head"], "other": row["tail"]}

    def queue(self, model: Model, kind: str, result: str) -> Row:
        """The `result` of a search, less what is decided or settled, in its present order."""
        found, queue = self._queue(model, kind, result)
        informed = self.informed(model) if isinstance(queue, queues.Missing) else model
        with self._ordering:
            standing = self.against(model)
            rows = queue.open(informed.beliefs, standing, found["top"])
        listed = "pairs" if isinstance(queue, queues.Doubled) else "facts"
        return found | {listed: rows, "precision": queue.precision(standing)}

    def decide_rows(
        self,
        model: Model,
        kind: str,
        result: str,
        shown: Sequence[Row],
        choice: str,
        overrule: bool,
    ) -> Row:
        """One choice on rows of a queue, each a `key` with the `probability` that was shown.

        It is recorded whole, as one batch, or not at all. Rows that were decided so are left out.
        """
        queue = self._queue(model, kind, result)[1]
        by_key, chosen = {row["key"]: row for row in queue.rows}, {row["key"]: row for row in shown}
        if not by_key.keys() >= chosen.keys():
            raise UnknownNameError(
                "this queue has changed since it was shown. Nothing was decided."
            )
        rows = [by_key[own] | row for own, row in chosen.items()]
        with self.decisions.transaction():
            acts = queue.entries(rows, choice, self.decisions)
            latest = {
                entry.fact: self.decisions.latest(entry.fact) for act in acts for entry in act
            }
            contrary = [
                (row, earlier)
                for row, act in zip(rows, acts, strict=True)
                for entry in act
                if (earlier := latest[entry.fact]) and earlier["verdict"] != entry.verdict
            ]
            if contrary and not overrule:
                raise _conflict(contrary)
            said = {fact: row and row["verdict"] for fact, row in latest.items()}
            acts = [[one for one in act if said[one.fact] != one.verdict] for act in acts]
            made = self.decisions.record([*{one.fact: one for act in acts for one in act}.values()])
        return {"batch": made[0]["batch"] if made else None, "decided": sum(map(bool, acts))}

    def undo(self, which: int | str) -> tuple[list[Row], Row]:
        """Of a decision or a batch: those that went, and how many `stay` or are `restored`."""
        with self.decisions.transaction():
            undone, stay = self.decisions.undo(which)
            restored = sum(self.decisions.latest(key(row)) is not None for row in undone)
        return undone, {"undone": len(undone), "stay": stay, "restored": restored}

    def apply(self, path: Path, *, only_lost: bool = False) -> Standing:
        """Rewrite a model's file to agree with the decisions. Gives those that changed it.

        `only_lost` takes just those that an earlier model had been given.
        """
        with locked(path):
            model = lifecycle.load(path)
            pending = (
                self._lost(model)
                if only_lost
                else Standing.of(model.graph, self.decisions).pending()
            )
            if pending.rows:
                changed = applying.applied(model, pending)
                # Marked first: if the process dies before the file is there, they count as lost.
                self.decisions.mark(pending.rows, applied=True)
                try:
                    changed.save(path)
                except KennerError:
                    unmarked = [row for row in pending.rows if not row["applied"]]
                    self.decisions.mark(unmarked, applied=False)
                    raise
                self.decisions.mark(pending.rows, applied=True, fit=fit_of(model))
        return pending

    def restored(self, model: Model) -> tuple[Model, int]:
        """The model with the applied decisions that its fit never got, and their number."""
        lost = self._lost(model)
        return (applying.applied(model, lost) if lost.rows else model), len(lost.rows)

    def export(self, model: Model, verdict: str | None, path: Path, *, pairs: bool = False) -> None:
        """Every decision on facts, or on pairs, under the names that it was made with."""
        standing = self.against(model)
        rows = standing.pairs if pairs else standing.facts
        rows = [row for row in rows if verdict in (None, row["verdict"])]
        table = agreement.exported_pairs(rows) if pairs else agreement.exported_facts(rows)
        write(table, path, graph=model.graph.as_written())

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

    def _lost(self, model: Model) -> Standing:
        if "update" not in model.capabilities():
            return Standing([], [])
        return applying.lost_by(model, Standing.of(model.graph, self.decisions))


def _queue(model: Model, kind: str, result: str) -> tuple[Row, queues.Queue]:
    """What else a search left, with the labels of the facts that its reasons cite; and its rows."""
    found = json.loads(result)
    queue = queues.QUEUES[kind](model.beliefs, found.pop("facts"))
    reasons = (reason for row in queue.rows for reason in row.get("reasons") or ())
    labels = labels_of(model.graph, (fact for reason in reasons for fact in reason["facts"]))
    return found | {"labels": labels}, queue


def _conflict(contrary: list[tuple[Row, Row]]) -> ConflictError:
    """Of findings, each with the decision that someone else has made to the contrary."""
    row, earlier = contrary[0]
    if earlier["relation"] == PAIR:
        what = f"“{row['entity_label']}” and “{row['other_label']}” were"
        verdict = _PAIR_VERDICTS[earlier["verdict"]]
    else:
        facts = [row, row.get("twin"), row.get("instead")]
        row = next((own for own in facts if own and key(own) == key(earlier)), row)
        what = f"“{row['head_label']} {row['relation_label']} {row['tail_label']}” was"
        verdict = earlier["verdict"]
    more = len({own["key"] for own, _ in contrary}) - 1 if len(contrary) > 1 else 0
    others = f" So {'was' if more == 1 else 'were'} {more:,} more of these." if more else ""
    return ConflictError(f"{what} {verdict} in another tab, or by someone else.{others}")
