"""Answering a reading: by the stored facts, and then by the model where facts may be missing."""

from dataclasses import replace

import numpy as np

from kenner.language.asking.execution import Edge, Execution, measure_in
from kenner.language.asking.forms import (
    Asks,
    Either,
    Form,
    Measured,
    Named,
    Not,
    Step,
    Typed,
    both,
    parts_of,
    within,
)
from kenner.language.asking.querying import ANSWER, is_relational, pattern_of, sparql_of
from kenner.language.asking.reply import Reply, Row, answer_row, evidence_row, from_query
from kenner.language.asking.schema import Schema
from kenner.language.asking.wording import Wording
from kenner.language.protocol import Completer
from kenner.query import select, tree, values

LIKELY = 0.5  # the least probability of a predicted answer that is given, and not just listed
FAINTEST = 0.01  # and of one that is listed after stored ones
_SETTLED = 0.8  # the least probability of a yes or a no that is not stored
_SPARE = 5  # times more rows are predicted where a condition will drop some
_MOST_DOUBTED = 200  # answers whose negations are weighed
_MOST_INSTEAD = 5  # stored facts that are shown beside a "no"
_NONE_STORED = "the graph stores none, which does not show that there are none."
_DENIED = "It rests on what is not stored, which may yet be true."
_ALL_DOUBTED = "what the question denies is not stored, but it may well be true."

Predicted = list[tuple[Row, list[Row]]]  # answers, with their evidence


class Answerer:
    def __init__(
        self,
        model: Completer,
        schema: Schema,
        execution: Execution,
        top: int | None,
        missing: float | None,
    ) -> None:
        """With no `top`: all the stored answers, or else one guess."""
        self._model, self._schema, self._nodes = model, schema, schema.nodes
        self._execution, self._wording = execution, Wording(schema)
        self._top, self._missing = top, missing

    def reply(self, question: str, form: Form, asks: Asks, share: float) -> Reply:
        """`share` is the probability of the reading."""
        reading, query = self._wording.reading(form, asks), sparql_of(form, self._schema)
        start = Reply(question, reading=reading, query=query)
        if asks == Asks.WHETHER:
            found = self._whether(replace(start, kind="yes or no"), form)
        elif asks == Asks.MEMBERS:
            found = self._members(start, form)
        else:
            found = self._number(start, form, asks)
        return replace(found, confidence=found.confidence and share * found.confidence)

    def _members(self, start: Reply, form: Form) -> Reply:
        rows, total, evidence = self._stored(form)
        is_of_values = any(isinstance(p, Step) and self._gives_values(p) for p in parts_of(form))
        start = replace(start, kind="values" if is_of_values else "entities", known=total)
        # Predicting is dear, so it is done only for places that the stored answers leave.
        room = (self._top or max(total, 1)) - len(rows)
        likely = self._predicted(form, room) if room > 0 else []
        if rows:
            rows += [row for row, _ in likely if (row["probability"] or 0) >= FAINTEST]
            if (chance := rows[0]["probability"]) is not None and chance < LIKELY:
                return replace(start, answers=rows, reason=_ALL_DOUBTED)
            is_denied = any(isinstance(part, Not) for part in within(form))
            note = _DENIED if is_denied else self._untyped(form)
            return replace(
                start,
                answer=rows[0]["label"],
                confidence=chance,
                answers=rows,
                evidence=evidence,
                note=note,
            )
        return best_guess(start, likely)

    def _untyped(self, form: Form) -> str | None:
        """Where types are given loosely, some that a type shuts out may well be of that kind."""
        others = [part for part in parts_of(form) if not isinstance(part, Typed)]
        if not self._schema.has_loose_types or not others or measure_in(form):
            return None
        members = self._execution.members
        count = (members(both(*others)) & ~members(form)).sum()
        return f"Left out for lacking the type that is asked for: {count:,}." if count else None

    def _stored(self, form: Form) -> tuple[list[Row], int, list[Row]]:
        """The first answers, how many there are, and the evidence for the first."""
        execution, nodes, label = self._execution, self._nodes, self._wording.label
        found = execution.ordered(form)
        if not len(found):
            return [], 0, []
        if isinstance(form, Step) and self._gives_values(form):  # a row for each owner
            owners, held = execution.edges(form)
            order = np.argsort(-nodes.degrees[owners], kind="stable")
            pairs = list(
                zip(owners[order][: self._top].tolist(), held[order].tolist(), strict=False)
            )
            rows = [
                answer_row(None, label(value), 1.0, True, label(owner)) for owner, value in pairs
            ]
            edges = [
                *execution.evidence(form.source, pairs[0][0]),
                (pairs[0][0], form.directed, pairs[0][1]),
            ]
            return rows, len(owners), self._evidence(edges)
        measured = measure_in(form)
        measures = execution.measures(measured) if measured else None
        denied = [p for p in parts_of(form) if isinstance(p, Not) and self._is_doubtful(p)]
        rows = [
            answer_row(
                self._id(node), label(node), 1.0, True, self._detail(measured, measures, node)
            )
            for node in found[: self._top and max(self._top, _MOST_DOUBTED * bool(denied))].tolist()
        ]
        self._doubt(rows[:_MOST_DOUBTED], denied)
        for row in rows[_MOST_DOUBTED:] if denied else ():
            row["probability"] = None
        # To one decimal, so that the best known still come first among the sure ones.
        ranked = sorted(range(len(rows)), key=lambda n: -round(rows[n]["probability"] or 0, 1))
        evidence = self._evidence(list(execution.evidence(form, int(found[ranked[0]]))))
        return [rows[n] for n in ranked[: self._top]], len(found), evidence

    def _detail(
        self, measured: Measured | None, measures: np.ndarray | None, node: int
    ) -> str | None:
        if measured is None or measures is None:
            return None
        name, directed = self._wording.relation(measured.step.directed), measured.step.directed
        if measured.counts:
            return f"{name}: {measures[node]:,.0f}"
        held = self._nodes.index.answers(node, directed ^ 1)
        return (
            f"{name}: {self._wording.label(held[self._nodes.numbers[held] == measures[node]][0])}"
        )

    def _number(self, start: Reply, form: Form, asks: Asks) -> Reply:
        rows, total, _ = self._stored(form)
        start = replace(
            start, kind="count" if asks == Asks.COUNT else "values", answers=rows, known=total
        )
        if not total and not self._is_settled(form):
            return replace(start, reason=_NONE_STORED)
        if asks == Asks.COUNT:
            count = int(self._execution.members(form).sum())
            return replace(
                start, answer=str(count), confidence=1.0, note="This counts what the graph stores."
            )
        assert isinstance(form, Step)
        numbers = self._nodes.numbers[self._execution.edges(form)[1]]
        numbers = numbers[np.isfinite(numbers)]
        if not len(numbers):
            return replace(start, reason="the graph stores no number for it.")
        figure = numbers.sum() if asks == Asks.SUM else numbers.mean()
        answer = np.format_float_positional(figure, 4, trim="-")
        return replace(
            start, answer=answer, confidence=1.0, note=f"Stored values: {len(numbers):,}."
        )

    def _whether(self, start: Reply, form: Form) -> Reply:
        execution, parts = self._execution, parts_of(form)
        subject = next((part for part in parts if isinstance(part, Named)), None)
        found = execution.members(form)
        lacking = [node for node in subject.nodes if not found[node]] if subject else []
        if found.any() and not (subject and subject.every and lacking):
            rows, total, evidence = self._stored(form)
            chance = rows[-1 if subject and subject.every else 0]["probability"]
            if chance is not None and chance < _SETTLED:
                return replace(start, reason=_ALL_DOUBTED)
            listed = {} if subject else {"answers": rows, "known": total}
            return replace(start, answer="yes", confidence=chance, evidence=evidence, **listed)  # type: ignore[arg-type]
        if subject is None:
            return replace(start, reason=_NONE_STORED)
        node = lacking[0]
        unmet = [
            part for part in parts if part is not subject and not execution.members(part)[node]
        ]
        for part in unmet or [part for part in parts if isinstance(part, Measured)]:
            if (against := self._against(part, node)) is not None:
                return replace(start, answer="no", confidence=1.0, evidence=self._evidence(against))
        likely = self._predicted(both(Named((node,)), *unmet), 1, is_narrow=True)
        if not likely or (chance := likely[0][0]["probability"]) is None:
            return self._by_rival(start, unmet, node)
        evidence = likely[0][1] + self._evidence(self._instead(unmet, node) * (chance < LIKELY))
        if max(chance, 1 - chance) < _SETTLED:
            reason = "this is not stored, and the model is sure neither way."
            return replace(start, reason=reason, evidence=evidence)
        answer, confidence = ("yes", chance) if chance > 0.5 else ("no", 1 - chance)
        return replace(
            start, answer=answer, confidence=confidence, evidence=evidence, predicted=True
        )

    def _against(self, part: Form, node: int) -> list[Edge] | None:
        """The stored edges that keep a node from meeting a condition, if they settle it."""
        execution, index = self._execution, self._nodes.index
        match part:
            case Not(inner) if execution.members(inner)[node]:
                return list(execution.evidence(inner, node))
            case Typed() if self._nodes.typed[:, [node]].nnz:
                return []
            case Measured(test=test):
                compared = [node, *(test.than.nodes if test.than else ())]
                if not np.isnan(execution.measures(part)[compared]).any():
                    return list(execution.evidence(part, node))
            case Step(directed, Named(others)) if self._nodes.is_attribute(directed):
                owner, held = (node, directed ^ 1) if directed & 1 else (others[0], directed)
                return [(owner, held, int(value)) for value in index.answers(owner, held)] or None
        return None

    def _by_rival(self, start: Reply, unmet: list[Form], node: int) -> Reply:
        """Without probabilities, only another answer where there is room for one can say no."""
        for part in unmet:
            if isinstance(part, Step) and isinstance(part.source, Named):
                for near, directed in (
                    (node, part.directed ^ 1),
                    (part.source.nodes[0], part.directed),
                ):
                    rivals = self._nodes.index.answers(near, directed)
                    if len(rivals) and self._nodes.is_single[directed]:
                        evidence = self._evidence([(near, directed, int(rivals[0]))])
                        note = "Another answer is stored, and nothing in the graph has two."
                        return replace(start, answer="no", evidence=evidence, note=note)
        return replace(start, reason="this is not stored, which does not make it false.")

    def _instead(self, unmet: list[Form], node: int) -> list[Edge]:
        """What the head has in place of the tail that was asked about."""
        match unmet:
            case [Step(directed, Named((other,)))]:
                head, forward = node if directed & 1 else other, directed & ~1
                tails = self._nodes.index.answers(head, forward).tolist()
                return [(head, forward, tail) for tail in tails if len(tails) <= _MOST_INSTEAD]
        return []

    def _is_settled(self, form: Form) -> bool:
        """Whether it is empty because stored numbers fail its test, and not for want of facts."""
        measured = measure_in(form)
        if not measured or measured.counts or not measured.test.text:
            return False
        others = (part for part in parts_of(form) if part is not measured)
        return bool(self._execution.members(both(measured.step, *others)).any())

    def _predicted(self, form: Form, top: int, *, is_narrow: bool = False) -> Predicted:
        """The model follows the relations, and the stored facts decide the other conditions."""
        parts = parts_of(form)
        if any(isinstance(part, Measured) and part.test.best for part in parts):
            return []
        walked = [p for p in parts if isinstance(p, Step | Either | Not) and self._is_walked(p)]
        checked = [part for part in parts if part not in walked]
        if all(isinstance(part, Not) for part in walked):
            return []
        named = [part for part in checked if isinstance(part, Named) and is_narrow]
        if (where := pattern_of(both(*named, *walked), self._schema, self._execution)) is None:
            return []
        rows = self._rows(where, top * (_SPARE if checked else 1))
        if checked:
            allowed, find = self._execution.members(both(*checked)), self._nodes.graph.entities.find
            rows = [row for row in rows if allowed[find(row["entity"])]]
        return [from_query(self._nodes.graph, row) for row in rows[:top]]

    def _is_walked(self, part: Form) -> bool:
        if isinstance(part, Step):
            return not self._nodes.is_attribute(part.directed)
        return is_relational(part, self._schema)

    def _is_doubtful(self, denial: Not) -> bool:
        return not isinstance(denial.form, Named | Typed) and self._is_walked(denial)

    def _doubt(self, rows: list[Row], denied: list[Not]) -> None:
        """An answer that rests on a negation falls if the negated fact is merely missing."""
        by_id = {row["entity"]: row for row in rows if row["entity"]}
        for part in denied if by_id else ():
            if (pattern := pattern_of(part.form, self._schema, self._execution)) is None:
                continue
            for found in self._rows(values(ANSWER, list(by_id)) & pattern, len(by_id)):
                row = by_id[found["entity"]]
                left, lost = row["probability"], found["probability"]
                row["probability"] = None if None in (left, lost) else left * (1 - lost)

    def _rows(self, where: tree.Pattern, top: int) -> list[Row]:
        query = select(ANSWER, where=where)
        return self._model.query(query, top=top, known=False, missing=self._missing).to_dicts()

    def _gives_values(self, step: Step) -> bool:
        return self._nodes.is_attribute(step.directed) and not step.directed & 1

    def _id(self, node: int) -> str | None:
        return self._nodes.graph.entities.ids[node] if node < self._nodes.n_entities else None

    def _evidence(self, edges: list[Edge]) -> list[Row]:
        found, wording = [], self._wording
        for source, directed, target in dict.fromkeys(edges):
            head, tail = (target, source) if directed & 1 else (source, target)
            is_attribute = self._nodes.is_attribute(directed)
            name = (
                wording.relation(directed)
                if is_attribute
                else self._nodes.graph.relations.ids[directed // 2]
            )
            fact = [self._id(head) or "", name, self._id(tail) or wording.label(tail)]
            found.append(
                evidence_row(
                    "attribute" if is_attribute else "fact",
                    wording.fact((source, directed, target)),
                    fact,
                )
            )
        return found


def best_guess(start: Reply, likely: Predicted) -> Reply:
    """The reply when no answer is stored."""
    start = replace(start, answers=[row for row, _ in likely])
    if not likely:
        return replace(start, reason="no answer is stored.")
    (row, evidence), *_ = likely
    if (row["probability"] or 0) < LIKELY:
        return replace(start, reason="no answer is stored, and none is more likely than not.")
    note = "No answer is stored, so this one is predicted."
    return replace(
        start,
        answer=row["label"],
        confidence=row["probability"],
        evidence=evidence,
        predicted=True,
        note=note,
    )
