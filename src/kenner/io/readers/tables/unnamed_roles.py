"""The roles of columns without a header: head, relation and tail, unless the content objects."""

from collections.abc import Sequence
from itertools import combinations

import polars as pl

from kenner.io.readers.options import ReadOptions
from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.profiles import Profile
from kenner.io.readers.tables.qualifiers import holds_labels
from kenner.io.readers.tables.readings import (
    DEFAULT_RELATION,
    Reading,
    no_facts,
    reading_of,
    undecided,
)

_PAIRED_COLUMNS = 24
_ROWS_TO_COUNT_BY = 12  # with fewer, the number of a column's values says little
_ROWS_TO_COMPARE_BY = 40  # the same, for the range of its numbers
_FEWEST_ENTITIES = 6
_MOST_NUMBERED_RELATIONS = 2_000
_BEST_RATING = 10
_FEW_NAMES = 2
_STRAY = 10
_ALIKE = 0.5


def read_unnamed(grid: Grid, columns: Sequence[Profile], options: ReadOptions) -> Reading:
    # A few overlong rows make no column.
    columns = [c for c in columns if _STRAY * len(c.values) >= len(c.cells)]
    if len(columns) == 2:
        head, tail = columns
        if head.overlap(tail) or head.kind == tail.kind == "whole":
            return reading_of(head=head, tail=tail)
    if len(columns) < 3:
        raise no_facts(grid)
    first, second, third, *rest = columns
    usual = reading_of(head=first, relation=second, tail=third)
    if rest and (first.kind == "date" or _is_edge_id(first, second, third, rest[0])):
        return read_unnamed(grid, columns[1:], options)
    if first.overlap(third):
        return usual
    if known := _as_known(first, second, third, options):
        return known
    if ends := overlapping(columns):
        is_between = second.is_fewer(first, third) and not (rest and first.is_key)
        is_tiny = len(first.cells) < _ROWS_TO_COUNT_BY and not any(
            c.sounds_like_relations for c in columns if c not in ends
        )
        is_tiny &= third.kind != "decimal"
        if is_between or (is_tiny and not rest) or _is_mixed_up(ends, [first, second, third]):
            return usual
        return with_relation(grid, *ends, columns)
    if ends := _numbered_ends(first, second, third):
        other = first if third in ends else third
        rivals = [usual] if other.kind == "whole" and not other.is_time else []
        return with_relation(grid, *ends, columns, rivals)
    if second.kind != "text" or second.sounds_like_relations:
        return usual
    if len(first.cells) < _ROWS_TO_COUNT_BY or second.distinct < _FEWEST_ENTITIES:
        if _holds_relations(third, second):
            return reading_of(head=first, tail=second, relation=third)
        if _holds_relations(first, second):
            return reading_of(relation=first, head=second, tail=third)
        is_varied = len(second.shapes) > _FEW_NAMES and _holds_proper_names(second)
        if third.kind != "decimal" or not is_varied:
            return usual
    if first.shapes & third.shapes and not second.shapes & third.shapes:
        return usual
    return _of_unlinked_names(grid, *columns)


def overlapping(columns: Sequence[Profile]) -> tuple[Profile, Profile] | None:
    """The two columns that share most names, as heads and tails do."""
    pairs = [
        (left, right)
        for left, right in combinations([c for c in columns if c.may_name][:_PAIRED_COLUMNS], 2)
        # Two columns that say the same in every row, such as an id and a name, are no link.
        if left.overlap(right) and 2 * (left.cells == right.cells).sum() < len(left.cells)
    ]
    return max(pairs, key=lambda pair: len(pair[0].names & pair[1].names), default=None)


def with_relation(
    grid: Grid,
    head: Profile,
    tail: Profile,
    columns: Sequence[Profile],
    rivals: Sequence[Reading] = (),
) -> Reading:
    """The reading with these ends. `rivals` are offered too if the other columns leave a doubt."""
    ends = reading_of(head=head, tail=tail)
    others = [c for c in columns if c not in (head, tail) and c.is_full]
    texts = [c for c in others if c.kind == "text" and not c.is_prose and not holds_labels(c)]
    is_tiny = len(others) == 1 and len(head.cells) < _ROWS_TO_COUNT_BY
    texts = [c for c in texts if c.sounds_like_relations or not c.is_key or is_tiny]
    texts = [c for c in texts if c.sounds_like_relations and c.distinct > 1] or texts
    if len(texts) > 1:
        raise undecided(grid, [ends | reading_of(relation=c) for c in texts[:3]])
    if texts:
        return ends | reading_of(relation=texts[0])
    number = next((c for c in others if c.kind == "whole" and not c.is_time), None)
    if number is None or (number.is_years and not rivals):
        return ends
    if head.index < number.index < tail.index:
        return ends | reading_of(relation=number)
    if number.numbers_rows and number.index < head.index:
        return ends
    is_dated = any(c.is_time for c in others)
    if _is_amount(number, head, is_dated=is_dated) and (
        not rivals or is_dated or head.likeness(tail) >= _ALIKE
    ):
        return ends | reading_of(weight=number)
    roles = ["relation", "weight", *["truth"] * holds_labels(number)]
    raise undecided(grid, [*(ends | {role: number.index} for role in roles), *rivals])


def _is_amount(number: Profile, head: Profile, *, is_dated: bool) -> bool:
    """Relations are numbered from 0 or 1, and with few gaps."""
    low, high = number.span
    if number.distinct == 1 or holds_labels(number):
        return number.distinct == 1
    is_rating = is_dated and low >= 1 and high <= _BEST_RATING
    has_gaps = high > _MOST_NUMBERED_RELATIONS or (
        low > _BEST_RATING and high > 2 * number.distinct
    )
    return low < 0 or is_rating or has_gaps or (head.kind == "text" and low > 1)


def _is_mixed_up(ends: Sequence[Profile], columns: Sequence[Profile]) -> bool:
    """Whether another column shares names with the ends too, so that their overlap says little."""
    shared = len(ends[0].names & ends[1].names)
    others = [column for column in columns if column not in ends and column.kind == "text"]
    return any(2 * len(column.names & end.names) >= shared for column in others for end in ends)


def _holds_relations(column: Profile, rival: Profile) -> bool:
    """Sure enough for a few rows: names such as `drains_to`, beside more proper names."""
    is_few = column.distinct < len(rival.shapes) > _FEW_NAMES and _holds_proper_names(rival)
    return is_few and column.sounds_like_relations and column.holds_phrases


def _as_known(
    first: Profile, second: Profile, third: Profile, options: ReadOptions
) -> Reading | None:
    """The reading that the relations of earlier facts call for, if the usual one has none."""
    known = options.known_relations
    if not known.isdisjoint(second.names):
        return None
    if known == {DEFAULT_RELATION} and options.id_spaces and first.kind == second.kind == "whole":
        return reading_of(head=first, tail=second, weight=third if _is_rating(third) else None)
    # A relation may be the tail of a fact too, as in `known_by, inverse_of, knows`.
    is_last = third.kind == "text" and third.names <= known and known.isdisjoint(first.names)
    if is_last and _holds_proper_names(second):
        return reading_of(head=first, tail=second, relation=third)
    return None


def _holds_proper_names(column: Profile) -> bool:
    return not (column.has_no_proper_names or column.holds_phrases or column.sounds_like_relations)


def _is_rating(column: Profile) -> bool:
    return column.is_number and column.span[1] <= _BEST_RATING and not holds_labels(column)


def _is_edge_id(first: Profile, second: Profile, third: Profile, fourth: Profile) -> bool:
    """Whether the first column only tells the rows apart, and the other three make a fact."""
    if not (first.is_key and second.may_name and third.may_name and fourth.may_name):
        return False
    parts = (pl.lit(column.cells) for column in (second, third, fourth))
    if all(first.cells.str.contains(part, literal=True).all() for part in parts):
        return first.kind == "text"  # it spells its fact, as ConceptNet's ids do
    if _holds_relations(fourth, second):
        return True
    if third.sounds_like_relations and not second.sounds_like_relations:
        return third.is_fewer(second, fourth, times=1)
    return len(third.cells) >= _ROWS_TO_COUNT_BY and third.is_fewer(second, fourth, times=3)


def _numbered_ends(
    first: Profile, second: Profile, third: Profile
) -> tuple[Profile, Profile] | None:
    """Where the second column holds numbers that are entities rather than relations."""
    if second.kind != "whole":
        return None
    if first.kind == "whole" and len(first.cells) > 2:
        if third.kind == "decimal" or third.sounds_like_relations:
            return first, second
        if third.is_time and not first.is_time and not second.is_fewer(first, times=4):
            return first, second
    if len(first.cells) < _ROWS_TO_COUNT_BY or second.distinct < _FEWEST_ENTITIES:
        return None
    is_one_tail = third.kind == "whole" and third.distinct == 1 and third.span[0] != 1
    if is_one_tail or first.likeness(third) >= _ALIKE:
        return None
    for end, other, ends in ((first, third, (first, second)), (third, first, (second, third))):
        if other is first and (first.distinct == 1 or len(first.cells) < _ROWS_TO_COMPARE_BY):
            continue  # rather the facts of a few heads
        reaches_as_far = end.kind == "whole" and 5 * second.span[1] >= end.span[1]
        is_few = other.is_fewer(second, end, times=2.5) and reaches_as_far
        is_alike = len(first.cells) >= _ROWS_TO_COMPARE_BY and second.likeness(end) >= _ALIKE
        if is_few or (is_alike and not second.is_fewer(first, third)):
            return ends
    return None


def _of_unlinked_names(
    grid: Grid, first: Profile, second: Profile, third: Profile, *rest: Profile
) -> Reading:
    """Heads and tails are of different kinds, and the second column has many values."""
    usual = reading_of(head=first, relation=second, tail=third)
    pair = reading_of(head=first, tail=second)
    if third.sounds_like_relations and third.is_fewer(second):
        return pair | reading_of(relation=third)
    if first.sounds_like_relations and first.is_fewer(second, third):
        return reading_of(relation=first, head=second, tail=third)
    if holds_labels(third) and third.is_fewer(second, times=3):
        raise undecided(grid, [pair | reading_of(truth=third), usual])
    if third.is_number and not second.is_fewer(first, times=4):
        if any(column.is_time for column in rest) and third.span[1] <= _BEST_RATING:
            return pair | reading_of(weight=third)
        raise undecided(grid, [pair | reading_of(weight=third), usual])
    if third.kind == "text" and third.distinct > 1 and third.is_fewer(second, times=4):
        raise undecided(grid, [pair | reading_of(relation=third), usual])
    return usual
