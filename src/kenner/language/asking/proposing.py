"""A query that the user's language model proposes. It must parse, and run on the graph."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kenner.language.asking.answering import FAINTEST, best_guess
from kenner.language.asking.parser import Parsed, Parser
from kenner.language.asking.reply import Reply, from_query
from kenner.language.asking.wording import Wording
from kenner.language.llm import LanguageModel
from kenner.language.protocol import Completer
from kenner.query.executors import stored_solutions
from kenner.query.plan import plan
from kenner.support.defaults import QUERY_SECONDS
from kenner.support.errors import KennerError
from kenner.support.progress import Deadline, notify

_RELATIONS, _ENTITIES = 60, 12  # that the language model is told of
_ALONE = "so kenner read the question itself"
_INSTRUCTION = """Write a SPARQL query for the question, over the graph that is described.
The form is SELECT ?answer { ... }, with triple patterns, UNION, VALUES and FILTER NOT EXISTS only.
Write each id between angle brackets, and use only the relations that are listed.
For "how many", select what is to be counted, and set counts to true.
If the relations cannot answer the question, set query to null."""


@dataclass
class Proposal:
    query: str | None
    counts: bool = False


_ABOUT = {
    "relations": [{"id": "wrote", "label": "wrote", "example": "Austen wrote Emma"}],
    "entities": [{"id": "b7", "label": "Dracula"}],
}
_EXAMPLES = [
    (
        _ABOUT | {"question": "Who wrote Dracula?"},
        Proposal("SELECT ?answer { ?answer <wrote> <b7> }"),
    ),
    (_ABOUT | {"question": "How long is Dracula?"}, Proposal(None)),
]


def proposed(
    llm: LanguageModel,
    model: Completer,
    parser: Parser,
    parsed: Parsed,
    own: Reply,
    top: int,
    missing: float | None,
) -> Reply:
    """The reply by the language model's query, or else kenner's `own`."""
    # A query can give neither a yes or a no, nor an attribute, a comparison or a superlative.
    if (
        own.reading and (own.query is None or own.kind == "yes or no")
    ) or parsed.question.is_closed:
        return own
    material = _material(parser, parsed)
    for _ in range(2):
        proposal = llm.reply(_INSTRUCTION, material, Proposal, examples=_EXAMPLES)
        if proposal is None or not proposal.query:
            notify(f"The language model proposed no query, {_ALONE}.")
            return own
        try:
            found = _run(model, parser, own.question, proposal, top, missing)
        except KennerError as error:
            material |= {"failed_query": proposal.query, "error": str(error)}
            continue
        if own.known and not found.known:
            notify(f"The language model's query has no stored answer, {_ALONE}.")
            return own
        return _beside(found, own)
    notify(f"The language model's query does not run, {_ALONE}: {material['error']}")
    return own


def _material(parser: Parser, parsed: Parsed) -> dict[str, Any]:
    nodes, graph, wording = parser.nodes, parser.graph, Wording(parser.schema)
    mentions = sorted(
        parsed.mentions, key=lambda mention: (not mention.is_whole, mention.start - mention.end)
    )
    entities = [n for n in dict.fromkeys(m.nodes[0] for m in mentions) if n < nodes.n_entities][
        :_ENTITIES
    ]
    merit = (parser.schema.name_vectors @ parser.vectors.of([parsed.question.text])[0])[
        : nodes.n_relations
    ]
    for entity in entities:
        merit = merit + nodes.suiting(entity).reshape(-1, 2).max(axis=1)[: nodes.n_relations]
    relations = [
        {
            "id": graph.relations.ids[r],
            "label": wording.relation(2 * r),
            "example": wording.fact((heads[0], 2 * r, tails[0])),
        }
        for r in np.argsort(-merit, kind="stable")[:_RELATIONS].tolist()
        for heads, tails in [nodes.edges(2 * r)]
        if len(heads)
    ]
    named = [
        {"id": graph.entities.ids[entity], "label": wording.label(entity)} for entity in entities
    ]
    return {"relations": relations, "entities": named, "question": parsed.question.text}


def _run(
    model: Completer,
    parser: Parser,
    question: str,
    proposal: Proposal,
    top: int,
    missing: float | None,
) -> Reply:
    from kenner.query.sparql import parse  # rdflib takes a while to import

    graph, query = model.graph, parse(proposal.query or "")
    planned = plan(query, graph)
    if len(planned.selected) != 1 or query.limit is not None or query.offset:
        raise KennerError("it must select one variable, with no LIMIT or OFFSET.")
    if not planned.branches or not all(branch.atoms for branch in planned.branches):
        raise KennerError("it must follow a relation, and not list its own answers.")
    total = stored_solutions(parser.walked, planned, Deadline.after(QUERY_SECONDS)).height
    rows = model.query(query, top=top, known=True, missing=missing).to_dicts()
    found = [from_query(graph, row) for row in rows]
    start = Reply(
        question, query=proposal.query, known=total, kind="count" if proposal.counts else "entities"
    )
    if not total:
        return (
            replace(start, reason="no answer is stored.")
            if proposal.counts
            else best_guess(start, found)
        )
    listed = [row for row, _ in found if row["known"] or (row["probability"] or 0) >= FAINTEST]
    answer = str(total) if proposal.counts else listed[0]["label"]
    return replace(start, answer=answer, answers=listed, evidence=found[0][1])


def _beside(found: Reply, own: Reply) -> Reply:
    """Nothing says how far a proposal can be trusted, unless kenner's own reading agrees."""

    def outcome(reply: Reply) -> tuple[object, ...]:
        stored = {row["entity"] for row in reply.answers if row["known"]}
        return (
            reply.kind,
            reply.known,
            stored if len(stored) == reply.known else None,
            reply.known or reply.answer,
        )

    agrees = own.answer is not None and outcome(found) == outcome(own)
    note = "The query is the language model's."
    if own.reading:
        note += (
            " kenner's own reading agrees."
            if agrees
            else f" kenner's own reading is: {own.reading}."
        )
    note = " ".join(filter(None, [found.note, note]))
    return replace(
        found,
        confidence=own.confidence if agrees else None,
        reading=own.reading if agrees else None,
        note=note,
    )
