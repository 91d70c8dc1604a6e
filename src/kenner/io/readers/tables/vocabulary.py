"""The usual names of columns, in plain tables and in the exports of graph databases."""

import re
from dataclasses import dataclass
from functools import lru_cache

from kenner.io.readers.tables.grid import Row


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Best first: KGX has both `predicate` and `relation`. Words are compared in lower case, without
# spaces and punctuation, but for the leading marks of Neo4j (:), Gremlin (~) and APOC (_).
FACT_ROLES = {
    "head": """:startid ~from _start head subject headid subjectid headentity subj source sourceid
        sourcenode src srcid from fromid fromnode fromnodeid startid startnode node1 entity1 e1
        subjekt sujet sujeto start h s""",
    "relation": """:type ~label _type predicate relation relationship predicateid relationid
        relationtype relationshiptype reltype edgetype edgelabel labele pred rel property
        prädikat prédicat predicado beziehung relación prop interaction metaedge edge type label
        r p""",
    "tail": """:endid ~to _end tail object tailid objectid tailentity obj target targetid targetnode
        dst dest dstid destination to toid tonode tonodeid endid endnode node2 entity2 e2
        objekt objet objeto end o t""",
}
TIME_WORDS = """time date timestamp datetime eventdate eventtime when day year month timestep step
    ts timeid period datum fecha"""
# Unlike `type` or `subject`, these are never the relation of a fact.
SURE_RELATION_WORDS = "relation predicate relationship relationtype"
# These name the relation only in a table that has two other columns for its ends.
LESSER_RELATION_WORDS = """kind verb interactiontype linktype relationname relationlabel
    displayrelation edgekind attribute sign"""
VERDICT_WORDS = "verdict decision"  # a person's, so that an empty cell is undecided
TRUTH_WORDS = """verdict decision judgement judgment truth groundtruth gold true istrue correct
    iscorrect holds exists positive ispositive polarity label valid isvalid plausible
    assertion truthvalue truthlabel goldlabel correctness validity isfact factual"""
LESSER_TRUTH_WORDS = "target y class"  # unless they are an end of the fact
NEGATION_WORDS = """negated isnegated negation negationflag negatedflag neg not negative isnegative
    false isfalse denied excluded"""
# Columns about an edge, which are neither its ends nor its relation.
REMARK_WORDS = """id edgeid rowid index key description desc comment comments note notes keywords
    status evidence reference references provenance providedby datasource database url color"""
ENTITY_NOUNS = word_set(
    """person people user customer employee employer author actor student company organisation
    organization product item movie film book paper drug gene protein disease compound chemical
    symptom term concept patient"""
)
PEOPLE = word_set("user customer member reader viewer listener student person author buyer")
# Words for an entity's part in a link to another of its own kind.
PART_WORDS = word_set(
    """parent child friend follower followee followed following manager boss supervisor reports
    mentor spouse citing cited sender receiver recipient caller callee rater ratee truster
    trustor trustee winner loser origin home away other related similar neighbor neighbour
    next previous predecessor successor referrer referred by from to source target"""
)
ID_WORDS = ("index", "idx", "id", "identifier", "curie", "iri", "uri", "key", "no", "nr", "number")
_WEIGHT_WORDS = ("weight", "confidence", "conf", "rating", "score", "strength", "probability")
_LESSER_WEIGHT_WORDS = (
    *("prob", "similarity", "count", "frequency", "quantity", "value"),
    *("stars", "plays", "grade", "bewertung", "gewicht"),
)
_PASSWORD = re.compile(r"pass(wor[dt]|wd|phrase|hash)|kennwort|motdepasse|contraseña|wachtwoord")
_SIDES = re.findall(
    r"(\w+)/(\w+)",
    """1/2 a/b x/y n/m u/v s/t s/o h/t source/target source/destination src/dst src/tgt src/dest
    from/to head/tail subject/object subj/obj start/end left/right origin/destination""",
)
_THIRDS = {"1": "3", "a": "c", "x": "z"}  # with one of these, the titles are a series and no pair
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
_MARKS = (":", "~", "_")
_KEYWORDS = {"id", "start_id", "end_id", "type", "label", "ignore"}
# name:type(ID space or cardinality)[]{options}
_TYPED = re.compile(r"(.*?):(\w+)(?:\(([^)]*)\))?(\[\])?(?:\{.*\})?")
_CYPHER_TYPE = re.compile(r"(?i)type\(\w+\)")
_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*|\d+")


@dataclass(frozen=True)
class Column:
    name: str  # without its declared type
    word: str  # what is looked up among the roles
    kind: str | None = None
    id_space: str | None = None
    is_list: bool = False


@lru_cache(4096)
def parse_column(title: str | None) -> Column:
    title = (title or "").strip()
    if _CYPHER_TYPE.fullmatch(title):
        return Column(title, ":type")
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


def tokens(title: str) -> tuple[str, ...]:
    """The words of a title, in lower case: `userId`, `user_id` and `USERID` give user, id."""
    words = [word.lower() for word in _TOKEN.findall(parse_column(title).name)]
    if len(words) == 1 and (joined := re.fullmatch(r"(\w{4,})(id|label)", words[0])):
        return joined.groups()
    return tuple(words)


def paired_titles(header: Row) -> list[tuple[int, int]]:
    """The columns of heads and of tails whose titles differ only in that: `gene1` and `gene2`."""
    split = [tokens(title or "") for title in header]
    columns = {words: i for i, words in enumerate(split)}
    return [
        (i, columns[other])
        for i, words in enumerate(split)
        for place, word in enumerate(words)
        for first, second in _SIDES
        if word == first and (other := (*words[:place], second, *words[place + 1 :])) in columns
        if (*words[:place], _THIRDS.get(first), *words[place + 1 :]) not in columns
    ]


def names_pairs(header: Row) -> bool:
    """Short names such as `a` and `b` may as well be those of entities."""
    return any(len(header[i] or "") > 3 for i, _ in paired_titles(header))


def is_reserved(title: str) -> bool:
    """Whether a graph database gave the title, as with `:START_ID` or `~from`."""
    return parse_column(title).word.startswith(_MARKS)


def names_id(title: str) -> bool:
    return bool(set(tokens(title)) & set(ID_WORDS))


@lru_cache(4096)
def names_weight(title: str, *, lesser: bool = False) -> bool:
    words = _WEIGHT_WORDS + _LESSER_WEIGHT_WORDS * lesser
    last = tokens(title)[-1:]
    # A p-value is smaller for a stronger link.
    return bool(last) and last[0] in words and (last != ("value",) or tokens(title) == last)


def names_password(title: str) -> bool:
    words = tokens(title)
    return bool({"pw", "pwd"} & set(words) or _PASSWORD.search("".join(words)))


def names_results(header: Row) -> bool:
    """Whether kenner wrote the table, so that its scores are kenner's own and no evidence."""
    titles = set(header)
    is_scored = titles & {"probability", "score"} and set(FACT_ROLES) <= titles
    return bool(is_scored and titles & {"known", "head_label", "tail_label", "question", "reasons"})


def names_facts(header: Row) -> bool:
    roles = recognise(header, FACT_ROLES)
    return "head" in roles and "tail" in roles


def names_entities(header: Row) -> bool:
    """An id column, and no sign of facts beyond a stray `source` or `type`."""
    roles = recognise(header, FACT_ROLES)
    described = recognise(header, ENTITY_ROLES)
    if candidates(header, "~id") and not candidates(header, "~from"):
        return True
    if "id" not in described or ("tail" in roles and len(roles) > 1):
        return False
    # Alone, a word such as `entity` or `node` may be the head of a fact.
    return len(described) > 1 or parse_column(header[described["id"]]).word.endswith("id")


def names_list(header: Row) -> bool:
    """Whether this is the header of a single column of names."""
    return bool(candidates(header, f"{ENTITY_ROLES['id']} ids name names label entities"))


def _word(title: str) -> str:
    mark = title[0] if title.startswith(_MARKS) else ""
    return mark + "".join(filter(str.isalnum, title.lower()))
