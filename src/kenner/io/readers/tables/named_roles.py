"""The roles of columns with a header: by their titles, as far as the content agrees."""

from collections.abc import Sequence
from itertools import combinations

from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.profiles import ROWS_TO_JUDGE_BY, Profile
from kenner.io.readers.tables.readings import Reading, no_facts, reading_of, undecided
from kenner.io.readers.tables.sides import describes, paired_ends
from kenner.io.readers.tables.unnamed_roles import overlapping
from kenner.io.readers.tables.vocabulary import (
    ENTITY_NOUNS,
    FACT_ROLES,
    LESSER_RELATION_WORDS,
    REMARK_WORDS,
    SURE_RELATION_WORDS,
    TIME_WORDS,
    is_reserved,
    names_id,
    names_weight,
    paired_titles,
)

_PERIOD_WORDS = ("start", "end", "from", "to", "t")


def read_named(grid: Grid, columns: Sequence[Profile], chosen: dict[str, Profile]) -> Reading:
    """`columns` have no role yet, and `chosen` are those that the user gave one."""
    bounds = period_columns(columns)
    columns = [c for c in columns if c.title and c not in bounds]
    found = dict(chosen)
    for role, words in FACT_ROLES.items():
        column = _titled([c for c in columns if c not in found.values()], words)
        if column and not (column.word in ("label", "type") and not column.is_full):
            found.setdefault(role, column)
    if "relation" not in chosen and _titled(columns, "kind") and _is_caption(found.get("relation")):
        del found["relation"]
    free = [c for c in columns if c not in found.values()]
    if not found and len(free) == 3 and _links(*free):
        return reading_of(head=free[0], relation=free[1], tail=free[2])
    if "head" not in found or "tail" not in found:
        found = _with_ends(grid, found, free, is_chosen="head" in chosen or "tail" in chosen)
    elif "head" not in chosen and found["head"].word == "source":
        found["head"] = _head_beside_source(grid, found, free)
    if "relation" not in found:
        free = [c for c in columns if c not in found.values()]
        return reading_of(**found, relation=_relation(grid, found["head"], found["tail"], free))
    return reading_of(**found)


def period_columns(columns: Sequence[Profile]) -> list[Profile]:
    """Those called `start` or `to` that say when or where, and are no end of an edge."""
    bounds = [c for c in columns if c.word in _PERIOD_WORDS and c.is_mostly_figures]
    relation = _titled(columns, FACT_ROLES["relation"])
    others = [c for c in columns if c is not relation and not any(describes(c, b) for b in bounds)]
    names = [c for c in others if c not in bounds and _may_be_end(c)]
    if len(names) < 2:
        return [c for c in bounds if names and c.word in ("start", "end") and c.is_years]
    texts = [c for c in names if c.kind == "text"]
    are_elsewhere = overlapping(texts) or (relation and _around(relation, texts))
    return [c for c in bounds if are_elsewhere or c.kind != "whole" or c.is_years or c.is_time]


def _titled(columns: Sequence[Profile], words: str) -> Profile | None:
    by_word = {column.word: column for column in reversed(columns)}
    return next((by_word[word] for word in words.split() if word in by_word), None)


def _is_caption(column: Profile | None) -> bool:
    """In Gephi's tables `Kind` is the relation, and `Label` is drawn beside the edge."""
    return column is not None and column.word == "label"


def _is_remark(column: Profile) -> bool:
    return column.word in f"{REMARK_WORDS} {TIME_WORDS}".split() or column.is_prose


def _may_be_end(column: Profile) -> bool:
    if column.kind == "whole" and (names_weight(column.title, lesser=True) or column.is_years):
        return names_id(column.title)
    return column.may_name and not _is_remark(column)


def _around(relation: Profile, columns: Sequence[Profile]) -> tuple[Profile, Profile] | None:
    at = {column.index - relation.index: column for column in columns}
    return (at[-1], at[1]) if -1 in at and 1 in at else None


def _with_ends(
    grid: Grid, found: dict[str, Profile], free: Sequence[Profile], *, is_chosen: bool
) -> dict[str, Profile]:
    """Find the ends by their content. One that has a usual title must be among them."""
    known = {role: found[role] for role in ("head", "tail") if role in found}
    relation = found.get("relation")
    columns = sorted([*free, *known.values()], key=lambda column: column.index)
    if len(columns) == 2 and (is_chosen or (relation and _is_between(relation, columns))):
        is_cypher = columns[0].tokens[:1] == ("m",)  # either variable may be the head
        paired = None if known or is_cypher else paired_ends(grid, columns)
        ends: Sequence[Profile] | None = paired or columns
    else:
        names = [c for c in columns if c in known.values() or _may_be_end(c)]
        ends = _ends(grid, names, relation, is_alone=len(columns) == 2)
    if ends and relation and "head" in known and not is_chosen and known["head"].word == "source":
        known = {role: end for role, end in known.items() if end in ends}  # else a provenance
    if ends is None or not all(column in ends for column in known.values()):
        raise no_facts(grid)
    others = iter(end for end in ends if end not in known.values())
    return found | {role: known.get(role) or next(others) for role in ("head", "tail")}


def _is_between(relation: Profile, columns: Sequence[Profile]) -> bool:
    is_sure = relation.word not in ("type", "label") or not _is_record_key(columns[0])
    return columns[0].index < relation.index < columns[1].index and (
        is_sure or relation.sounds_like_relations
    )


def _is_record_key(column: Profile) -> bool:
    return column.is_key and len(column.cells) >= ROWS_TO_JUDGE_BY


def _ends(
    grid: Grid, names: Sequence[Profile], relation: Profile | None, *, is_alone: bool
) -> Sequence[Profile] | None:
    if len(names) < 2:
        return None
    paired = paired_ends(grid, names)
    keys = [c for c in names if _is_record_key(c) and not names_id(c.title)]
    if paired and not any(key.index < paired[0].index for key in keys):
        return paired
    is_titled = relation is not None
    if relation is None:
        relation = _titled(names, LESSER_RELATION_WORDS) or _sounding(names)
        names = [c for c in names if c is not relation]
    is_sure = relation is not None and (
        (relation.sounds_like_relations and relation.holds_phrases)
        or is_reserved(relation.title)
        or relation.word in SURE_RELATION_WORDS.split()
    )
    names = [c for c in names if not any(describes(c, other) for other in names)]
    if len(names) < 2 or (not is_sure and not is_alone and _is_record_key(names[0])):
        return None  # a row for each entity
    around = _around(relation, names) if relation else None
    if linked := overlapping(names):
        rivals = [c for c in names if c not in linked and any(map(c.shares_names, linked))]
        if not rivals:
            return linked
        if around and is_titled and around[0].shares_names(around[1]):
            return around
        pairs = combinations(sorted([*linked, rivals[0]], key=lambda c: c.index), 2)
        raise undecided(grid, [reading_of(head=h, relation=relation, tail=t) for h, t in pairs])
    if around:
        return around
    # Beside names, a column of numbers is an amount unless its title says that it holds ids.
    plain = [c for c in names if c.kind == "text" or names_id(c.title)]
    if len(plain) == 2:
        return plain
    is_rated = any(map(names_weight, grid.header or ())) and all(c.is_number for c in names)
    if len(names) == 2 and (is_rated or not plain):
        return names
    ids = [c for c in names if names_id(c.title)]
    return ids if len(ids) == 2 and not any(map(_is_record_key, ids)) else None


def _sounding(columns: Sequence[Profile]) -> Profile | None:
    """The one of three or more columns whose few values sound like relations."""
    found = [c for c in columns if c.sounds_like_relations and not c.is_key]
    if len(columns) < 3 or len(found) != 1:
        return None
    return found[0] if sum(c.distinct >= found[0].distinct for c in columns) > 2 else None


def _links(head: Profile, relation: Profile, tail: Profile) -> bool:
    """Whether the middle one of three columns with unusual titles holds their relation."""
    if relation.word in LESSER_RELATION_WORDS.split():
        return True
    if relation.overlap(head) or relation.overlap(tail) or describes(relation, head):
        return False
    if relation.sounds_like_relations and relation.is_fewer(head, times=1):
        return not _is_record_key(head) or bool(head.overlap(tail)) or relation.holds_phrases
    if names_weight(tail.title, lesser=True) or _is_remark(tail) or _is_record_key(head):
        return False
    if relation.kind == "whole":
        return head.kind == tail.kind == "whole" and relation.is_fewer(head, tail)
    is_few = len(head.cells) < ROWS_TO_JUDGE_BY or relation.is_fewer(head, tail, times=1)
    return (
        is_few and relation.has_no_proper_names and not paired_titles([head.title, relation.title])
    )


def _head_beside_source(grid: Grid, found: dict[str, Profile], free: Sequence[Profile]) -> Profile:
    """`source` may say where a fact is from, as in `drug, relation, target, source`."""
    source, tail, relation = found["head"], found["tail"], found.get("relation")
    rivals = [c for c in free if _may_be_end(c) and (c.kind == "text" or source.kind == "text")]
    rivals = [c for c in rivals if not describes(c, source) and not describes(c, tail)]
    rivals = [c for c in rivals if c.word not in LESSER_RELATION_WORDS.split()]
    if source.overlap(tail) or source.kind == tail.kind == "whole":
        return source
    linked = overlapping([tail, *rivals])
    if linked and tail in linked and source.is_fewer(linked[1], times=1):
        return linked[1]
    is_in_order = source.index < tail.index and not any(
        source.index < c.index < tail.index and not c.sounds_like_relations for c in rivals
    )
    rivals = [c for c in rivals if c.distinct >= source.distinct and not c.sounds_like_relations]
    rivals.sort(key=lambda column: column.word not in ENTITY_NOUNS)
    if not rivals:
        return source
    is_before = rivals[0].index < source.index and source.is_fewer(rivals[0])
    if is_in_order and not is_before and rivals[0].word not in ENTITY_NOUNS:
        return source
    if relation and (around := _around(relation, [*rivals, tail])) and around[1] is tail:
        return around[0]
    if (
        len(rivals) == 1
        and source.index > tail.index > rivals[0].index
        and source.is_fewer(rivals[0])
    ):
        return rivals[0]
    raise undecided(grid, [reading_of(**found | {"head": head}) for head in (*rivals[:2], source)])


def _relation(grid: Grid, head: Profile, tail: Profile, free: Sequence[Profile]) -> Profile | None:
    """A column with an unusual title. In a graph database's export, any such is a property."""
    free = [c for c in free if c.may_name and not describes(c, head) and not describes(c, tail)]
    if titled := _titled(free, LESSER_RELATION_WORDS):
        return titled
    if is_reserved(head.title):
        return None
    free = [c for c in free if _may_be_end(c) and not _is_record_key(c)]
    free = [c for c in free if not (c.overlap(head) or c.overlap(tail))]
    found = [c for c in free if c.sounds_like_relations and (c.distinct > 1 or c.holds_phrases)]
    between = [c for c in free if head.index < c.index < tail.index]
    if len(between) == 1 and (column := between[0]) not in found:
        is_few = column.is_fewer(head, tail, times=1) and not {"name", "title"} & {*column.tokens}
        is_text = column.kind == "text"
        if (is_few and (is_text or not found)) or (is_text and column.has_no_proper_names):
            found.append(column)
    if len(found) > 1:
        raise undecided(grid, [reading_of(head=head, relation=c, tail=tail) for c in found[:3]])
    return found[0] if found else None
