"""A paragraph written from facts. By default it names nothing that they do not."""

from dataclasses import asdict, dataclass, field
from typing import Any

from kenner.graph.graph import Graph
from kenner.io.readers import ReadOptions, Source, read_tables
from kenner.io.readers.options import DETECT
from kenner.language.llm import LanguageModel, language_model
from kenner.language.protocol import Completer
from kenner.language.verbalising import selection
from kenner.language.verbalising.paragraph import paragraph
from kenner.language.writing.brief import Brief, label_of
from kenner.language.writing.proposing import proposed
from kenner.language.writing.writer import Writer, writer_from
from kenner.support.errors import InputError
from kenner.support.files import PathLike
from kenner.support.forks import check_not_forked
from kenner.support.progress import notify

LIMIT, MOST_FACTS = 24, 1000


@dataclass(frozen=True)
class Description:
    text: str
    facts: list[list[str]]  # those that the text states, as [head, relation, tail] by id
    attributes: list[list[str]]  # likewise, as [entity, attribute or "type", value]
    left_out: int  # facts about the entity that it does not state
    title: str | None
    invented: list[str] = field(default_factory=list)  # names and numbers that a writer added
    dropped: list[str] = field(default_factory=list)  # sentences of `llm` that failed the check

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def describe(
    model: Completer | Graph,
    entity: object,
    *,
    limit: int = LIMIT,
    writer: Writer | PathLike | None = None,
    method: str | None = None,
    encoder: str | None = None,
    llm: LanguageModel | str | None = None,
) -> Description:
    """A paragraph of at most `limit` stored facts about an entity, given by id or label."""
    check_not_forked()
    if not 1 <= limit <= MOST_FACTS:
        raise InputError(f"--limit must be from 1 to {MOST_FACTS:,}, not {limit}.")
    graph = model if isinstance(model, Graph) else model.graph
    number = graph.entities.find(entity)
    title = selection.written(graph.entities.shown[number])
    return _description(selection.about(graph, number, limit), title, llm, writer, method, encoder)


def describe_facts(
    facts: Source,
    *,
    title: str | None = None,
    options: ReadOptions = DETECT,
    writer: Writer | PathLike | None = None,
    method: str | None = None,
    encoder: str | None = None,
    llm: LanguageModel | str | None = None,
) -> Description:
    """A paragraph of all the facts. It starts from the entity that `title` names, if any does."""
    tables = read_tables(facts, options=options)
    if tables.facts.height > MOST_FACTS:
        raise InputError(
            f"a paragraph takes up to {MOST_FACTS:,} facts, and these are {tables.facts.height:,}. "
            "Name an entity to describe."
        )
    graph = Graph.from_tables(tables)
    wanted = selection.written(title or "").casefold()
    names = [selection.written(name).casefold() for name in graph.entities.shown]
    first = names.index(wanted) if wanted in names else None
    content = selection.everything(graph, first, graph.number(tables.facts))
    return _description(content, title, llm, writer, method, encoder)


def _description(
    content: selection.Content, title: str | None, llm: LanguageModel | str | None, *choice: Any
) -> Description:
    if (llm := language_model(llm)) and any(own not in (None, "default") for own in choice):
        raise InputError(
            "--llm writes the text itself, and takes no --writer, --method or --encoder."
        )
    if (writer := writer_from(*choice)) is None or not content.statements:
        statements = content.statements
        text, dropped = proposed(llm, statements) if llm else (paragraph(statements), [])
        text = text or f"Nothing is stored about {title}."
        stored = content.facts, content.attributes, content.left_out
        return Description(text, *stored, title, dropped=dropped)
    claims = [*content.attribute_claims, *content.fact_claims]
    untaught = sorted({label_of(claim[1]) for claim in claims} - writer.relations)
    if untaught and writer.method in ("graphwriter", "gat"):
        notify(f"The writer has had no example of these, so it guesses: {', '.join(untaught)}")
    [written] = writer.write([Brief.of(claims, selection.written(title or ""))])
    if written.invented:
        notify(f"The text has names or numbers that the facts lack: {'; '.join(written.invented)}")

    def stated(rows: list[list[str]], claims: list[selection.Claim]) -> list[list[str]]:
        return [row for row, claim in zip(rows, claims, strict=True) if claim in written.covered]

    facts = stated(content.facts, content.fact_claims)
    attributes = stated(content.attributes, content.attribute_claims)
    left_out = content.left_out + len(content.facts) - len(facts)
    return Description(written.text, facts, attributes, left_out, title, written.invented)
