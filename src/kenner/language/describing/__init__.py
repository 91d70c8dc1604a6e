"""A paragraph written from facts. It needs no training, and names nothing that they do not."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from kenner.graph.graph import Graph
from kenner.graph.readers import ReadOptions, Source, read_tables
from kenner.graph.readers.options import DETECT
from kenner.language.describing import selection
from kenner.language.describing.paragraph import paragraph
from kenner.support.errors import InputError

if TYPE_CHECKING:
    from kenner.model.model import Model

LIMIT, MOST_FACTS = 24, 1000


@dataclass(frozen=True)
class Description:
    text: str
    facts: list[list[str]]  # those that the text states, as [head, relation, tail] by id
    attributes: list[list[str]]  # likewise, as [entity, attribute or "type", value]
    left_out: int  # facts about the entity that it does not state
    title: str | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def describe(model: "Model | Graph", entity: object, *, limit: int = LIMIT) -> Description:
    """A paragraph of at most `limit` stored facts about an entity, given by id or label."""
    if not 1 <= limit <= MOST_FACTS:
        raise InputError(f"--limit must be from 1 to {MOST_FACTS:,}, not {limit}.")
    graph = model if isinstance(model, Graph) else model.graph
    number = graph.entities.find(entity)
    title = selection.written(graph.entities.shown[number])
    return _description(selection.about(graph, number, limit), title)


def describe_facts(
    facts: Source, *, title: str | None = None, options: ReadOptions = DETECT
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
    return _description(selection.everything(graph, first, graph.number(tables.facts)), title)


def _description(content: selection.Content, title: str | None) -> Description:
    text = paragraph(content.statements) or f"Nothing is stored about {title}."
    return Description(text, content.facts, content.attributes, content.left_out, title)
