"""The usual names of columns, in plain tables and in the exports of graph databases."""

import re
from dataclasses import dataclass

from kenner.io.readers.grid import Row

# Best first: KGX has both `predicate` and `relation`. Words are compared in lower case, without
# spaces and punctuation, but for the leading marks of Neo4j (:), Gremlin (~) and APOC (_).
FACT_ROLES = {
    "head": """:startid ~from _start head subject headid subjectid headentity subj source sourceid
        sourcenode src from fromid fromnode startid startnode node1 entity1 e1 start h s""",
    "relation": """:type ~label _type predicate relation relationship predicateid relationid
        relationtype relationshiptype reltype edgetype edgelabel labele pred rel property
        interaction metaedge edge type label r p""",
    "tail": """:endid ~to _end tail object tailid objectid tailentity obj target targetid targetnode
        dst dest destination to toid tonode endid endnode node2 entity2 e2 end t o""",
}
TIME_WORDS = """time date timestamp datetime eventdate eventtime when day year month timestep step
    ts timeid period"""
ENTITY_ROLES = {
    "id": ":id ~id _id id entityid nodeid identifier entity node iri uri curie",
    "label": "label name preflabel displayname entityname fullname title symbol code",
    "description": "description desc definition abstract summary comment",
    "types": """:label ~label _labels labelv types type labels category categories entitytype
        nodetype class kind""",
}
_DECLARED_KINDS = {
    "number": "int integer long short byte float double",
    "date": "date datetime localdatetime",
    "text": "string char bool boolean time localtime duration point",
}
_KIND_OF_TYPE = {word: kind for kind, words in _DECLARED_KINDS.items() for word in words.split()}
_KEYWORDS = {"id", "start_id", "end_id", "type", "label", "ignore"}
# name:type(ID space or cardinality)[]{options}
_TYPED = re.compile(r"(.*?):(\w+)(?:\(([^)]*)\))?(\[\])?(?:\{.*\})?")


@dataclass(frozen=True)
class Column:
    name: str  # without its declared type
    word: str  # what is looked up among the roles
    kind: str | None = None
    id_space: str | None = None
    is_list: bool = False


def parse_column(title: str | None) -> Column:
    title = (title or "").strip()
    if typed := _TYPED.fullmatch(title):
        name, declared, space, brackets = typed.groups()
        is_curie = name and declared in ("label", "type")  # such as rdfs:label
        if declared.lower() in _KEYWORDS and not is_curie:
            return Column(name, _word(f":{declared}"), id_space=space)
        if kind := _KIND_OF_TYPE.get(declared.lower()):
            return Column(name, _word(name), kind, is_list=bool(brackets))
    return Column(title, _word(title))


def candidates(header: Row, words: str) -> list[int]:
    """The columns whose names are among `words`, best first."""
    spelt = [parse_column(title).word for title in header]
    return [i for word in words.split() for i, found in enumerate(spelt) if found == word]


def recognise(header: Row, roles: dict[str, str]) -> dict[str, int]:
    """The best column for each role that has one."""
    found = {role: candidates(header, words) for role, words in roles.items()}
    return {role: columns[0] for role, columns in found.items() if columns}


def names_facts(header: Row) -> bool:
    roles = recognise(header, FACT_ROLES)
    return "head" in roles and "tail" in roles


def names_entities(header: Row) -> bool:
    """An id column, and no sign of facts beyond a stray `source` or `type`."""
    roles = recognise(header, FACT_ROLES)
    described = recognise(header, ENTITY_ROLES)
    if "id" not in described or ("tail" in roles and len(roles) > 1):
        return False
    # Alone, a word such as `entity` or `node` may be the head of a fact.
    return len(described) > 1 or parse_column(header[described["id"]]).word.endswith("id")


def names_list(header: Row) -> bool:
    """Whether this is the header of a single column of names."""
    return bool(candidates(header, f"{ENTITY_ROLES['id']} ids name names label entities"))


def _word(title: str) -> str:
    mark = title[0] if title.startswith((":", "~", "_")) else ""
    return mark + "".join(filter(str.isalnum, title.lower()))
