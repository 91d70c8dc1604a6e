"""Relations for documents that come without a graph: some general ones, and the text's verbs."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

import polars as pl

from kenner.graph.graph import Graph
from kenner.io.readers import read_tables
from kenner.language.relations.comentions import CoMention
from kenner.language.verbalising.lexicon import PAST, PLURAL, PREPOSITIONS, PRESENT, classes_of

# Each with the types of its heads, and of its tails.
_RELATIONS = {
    "born in": ("person", "place"),
    "died in": ("person", "place"),
    "lives in": ("person", "place"),
    "works for": ("person", "organisation"),
    "educated at": ("person", "organisation"),
    "leader of": ("person", "organisation place"),
    "founded by": ("organisation", "person organisation"),
    "member of": ("person place", "organisation"),
    "married to": ("person", "person"),
    "child of": ("person", "person"),
    "sibling of": ("person", "person"),
    "based in": ("organisation", "place"),
    "located in": ("place", "place"),
    "capital of": ("place", "place"),
    "acquired": ("organisation", "organisation"),
    "subsidiary of": ("organisation", "organisation"),
    "created by": ("other", "person organisation"),
    "won": ("person organisation", "other"),
}
_MUTUAL = ("married to", "sibling of")
_EACH = 10  # stand-ins of a type
_AUXILIARY = r"(?:has|have|had|also|then|later|now|first|\w+ly)"
_PHRASE = re.compile(
    rf"(?:,? (?:who|which|that))? (?:{_AUXILIARY} )*((?:[a-z][a-z-]* ){{1,5}}?)(?:(?:the|an?) )?"
)


def general_graph(*, with_relations: bool = True) -> Graph:
    """Its entities are stand-ins, which only show what types each relation joins."""
    facts = [
        (
            f"{head} {n}",
            relation,
            f"{tail} {(n + _EACH // 2) % _EACH if relation in _MUTUAL else n + 1}",
        )
        for relation, (heads, tails) in _RELATIONS.items()
        for head, tail, n in product(heads.split(), tails.split(), range(_EACH))
    ]
    ids = sorted({end for head, _, tail in facts for end in (head, tail)})
    entities = pl.DataFrame({"id": ids, "type": [id.split()[0] for id in ids]})
    given = [facts] if with_relations else []
    return Graph.from_tables(read_tables(*given, entities=entities, need_facts=False))


def verb_phrases(found: Sequence[CoMention]) -> Iterator[tuple[int, str]]:
    """The number of each pair that a short verb phrase joins, and that phrase."""
    for number, one in enumerate(found):
        between = re.sub(r"\s+", " ", one.masked[one.pair.head[1] : one.pair.tail[0]])
        if one.sentence == 0 and (phrase := _PHRASE.fullmatch(between)):
            verb, *rest = words = phrase[1].split()
            classes = classes_of(verb)
            is_noun = PLURAL in classes and bool(rest)  # as in "Bosch plants in Spain"
            is_verb = bool(classes & {PAST, PRESENT}) and not is_noun
            takes_object = rest[-1] in PREPOSITIONS if rest else is_verb
            is_one_clause = not {"and", "or", "but", "that"} & set(rest)
            if takes_object and is_one_clause and (is_verb or verb in ("is", "was", "are", "were")):
                yield number, " ".join(words)
