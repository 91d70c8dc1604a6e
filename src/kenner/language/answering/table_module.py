"""The table module: it selects cells, and counts, sums or averages them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from kenner.encoders.text import Encoder
from kenner.language.answering.conditions import Match
from kenner.language.answering.keywords import EXTREMES, ORDINALS, direction
from kenner.language.answering.tables import Table, Values
from kenner.language.english import WORDS

_SUMS = ("total", "sum", "combined")
_MEANS = ("average", "mean")
_ASKING_FOR_ROWS = ("which", "who", "whom", "whose", "what", "list", "name", "give", "show")


class Selection(NamedTuple):
    table: Table
    rows: np.ndarray  # chunks
    operation: str  # "cells", "count", "sum", "mean" or "yes or no"
    items: list[str]  # the answer
    column: int | None  # that is asked for
    conditions: int
    unused: list[str]
    is_unsupported: bool  # the question names or needs something that the table does not have
    doubts: list[str]  # about how its numbers were read

    @property
    def confidence(self) -> float:
        """Not calibrated: each word that matched nothing lowers it."""
        return 0.9 * 0.6 ** len(self.unused)

    @property
    def may_be_narrower(self) -> bool:
        """Whether a word that matched nothing could mean fewer rows, as "female" would."""
        return not WORDS["inclusive"].issuperset(map(str.lower, self.unused))


def select(
    table: Table,
    question: str,
    encoder: Encoder,
    *,
    given: np.ndarray | None = None,
    comparing: bool = False,
    aside: Sequence[str] = (),
) -> Selection:
    """`given` marks the rows that an earlier hop found. `aside` are words of other hops."""
    match = Match(table, question, encoder)
    match.take(aside)
    match.narrow(given if comparing else None)
    if given is not None and not comparing:
        match.kept &= given
    operation, keyword = _operation(match)
    extremes = match.take(EXTREMES) if operation != "yes or no" else []
    is_temporal = direction([match.words[place] for place in extremes])[1]
    order = match.ordered_column(extremes, is_temporal=is_temporal) if extremes else None
    column = _asked_column(match, operation, keyword, order)
    if extremes and not _keep_extreme(match, extremes, order, column, operation):
        match.free |= set(extremes)
    elif extremes and operation in ("sum", "mean") and _groups(match, column):
        operation = "cells"  # "which city has the highest total"
    values = None if column is None else table.values(column)
    is_amount = values is not None and values.years is None and not table.holds_codes(column or 0)
    # As in "how many goals", or "the total price" where that is the name of a column.
    if is_amount and (operation == "count" or (operation == "cells" and "total" in match.words)):
        operation = "sum" if match.kept.sum() > 1 and not extremes else "cells"
    # A column that is named to no effect is a condition that was missed: "how many are in stock".
    used = {*match.equal, *match.compared, order, column, table.subject_column}
    idle = {place for place, own in match.named.items() if own not in used} - set(match.of_heading)
    match.free |= idle
    items = _items(match, operation, column, values if is_amount else None)
    read = {*match.compared, order, *([column] if operation in ("sum", "mean") else [])}
    doubts = [d for n in read if n is not None and (own := table.values(n)) for d in own.doubts]
    return Selection(
        table,
        table.rows[match.subject if items == ["no"] and operation != "cells" else match.kept],
        operation,
        items,
        column,
        match.conditions + bool(extremes),
        [match.written[place] for place in match.unused],
        match.is_unsupported or (bool(idle) and operation != "cells"),
        doubts,
    )


def _operation(match: Match) -> tuple[str, int]:
    """And the place of the word that says so."""
    words = match.words
    if (
        words[:1]
        and words[0] in WORDS["yes_or_no_openings"]
        and "or" not in words
        and "you" not in words[:2]
    ):
        return "yes or no", 0
    counting = match.take({"many", "count"})
    if "number of" in " ".join(words):
        counting += match.take({"number"})
    match.take({"different", "distinct", "unique"} if counting else ())
    means, sums = match.take(_MEANS), match.take(_SUMS)
    if means:
        return "mean", means[0]
    if counting:
        return "count", counting[0]
    return ("sum", sums[0]) if sums else ("cells", 0)


def _asked_column(match: Match, operation: str, keyword: int, order: int | None) -> int | None:
    table, words = match.table, match.words
    spoken_for = match.equal.keys() | match.compared
    open_places = [at for at, column in match.named.items() if column not in {*spoken_for, order}]
    if operation == "yes or no":
        return None
    if operation == "count":  # only what is counted: "how many cities"
        following = [at for at in match.named if 0 < at - keyword <= 2 and at in open_places]
        is_adjacent = following and all(n not in match.unused for n in range(keyword, following[0]))
        return (
            match.named[following[0]] if is_adjacent and words[following[0] - 1] != "are" else None
        )
    if operation in ("sum", "mean") and order is None:
        return match.ordered_column([keyword])
    if 1 in match.named and words[0] in ("which", "what"):
        return match.named[1]
    if open_places:
        column, before = match.named[open_places[0]], range(open_places[0])
        # In "who started the club", the club is not the answer.
        is_object = words[0] == "who" and any(place in before for place in match.unused)
        return None if is_object and column == table.subject_column else column
    others = [column for column in range(len(table.header)) if column not in spoken_for]
    if words[:1] == ["when"]:
        timed = [n for n in others if (own := table.values(n)) and own.years is not None]
        return timed[0] if len(timed) == 1 else match.column_like(match.unused, timed)
    if words[:1] in (["how"], ["where"]) or words[:2] in (["what", "does"], ["what", "did"]):
        match.take({"much"})
        if order is not None and words[0] == "how":
            return order
        return match.column_like(match.unused, others)
    if order in match.named.values() and words[0] == "what" and not match.of_heading:
        return order  # "what is the highest price"
    is_only_name = match.equal.get(table.subject_column) == 1 and "or" not in words
    if is_only_name or set(words).isdisjoint(_ASKING_FOR_ROWS):
        return match.column_like(match.unused, others)
    return table.subject_column


def _groups(match: Match, column: int | None) -> bool:
    """Whether the rows are to be compared by what they share in a column of names."""
    return column is not None and match.table.values(column) is None


def _keep_extreme(
    match: Match, places: list[int], order: int | None, column: int | None, operation: str
) -> bool:
    """Narrows to the rows of the greatest or least. False if there is nothing to order them by."""
    table, tokens = match.table, [match.words[place] for place in places]
    sign, is_temporal = direction(tokens)
    if order is None:  # "which city has the most stores": by the number of rows
        counted = places[-1] + 1
        is_rows = counted in match.of_heading or match.named.get(counted) == table.subject_column
        if not (is_rows and _groups(match, column) and set(tokens) <= {"most", "fewest", "least"}):
            return False
        numbers, operation = np.ones(len(table.rows)), "sum"
    else:
        values = table.values(order)
        assert isinstance(values, Values)
        numbers = values.numbers
        sign *= -1 if is_temporal and values.years is None else 1  # the oldest has the greatest age
    numbers = np.where(match.kept, numbers, np.nan)
    if column is not None and operation in ("sum", "mean") and _groups(match, column):
        number = pl.col("number")
        frame = pl.DataFrame({"key": table.keys[column], "number": numbers})
        whole = (number.sum() if operation == "sum" else number.mean()).over("key")
        own = frame.fill_nan(None).select(pl.when(number.is_not_null()).then(whole))
        numbers = own.to_series().to_numpy()
    ordinals = match.take(set(ORDINALS), [places[0] - 1, places[0] - 2])
    nth = ORDINALS[match.words[ordinals[0]]] if ordinals else 1
    distinct = np.unique(sign * numbers[np.isfinite(numbers)])
    match.kept &= len(distinct) >= nth and sign * numbers == distinct[-nth]
    return True


def _items(match: Match, operation: str, column: int | None, values: Values | None) -> list[str]:
    table, kept = match.table, match.kept
    if operation == "yes or no":
        is_claim = match.conditions > 1 or (match.conditions and "there" in match.words)
        is_plain = max(match.equal.values(), default=0) < 2
        return ["yes" if kept.any() else "no"] if is_claim and is_plain else []
    if operation == "count":
        if column in (None, table.subject_column):
            return [str(kept.sum())]
        return [str(len(set(table.keys[column or 0].filter(kept)) - {""}))]
    if column is None:
        return []
    if operation == "cells":
        return list(dict.fromkeys(filter(None, table.cells[column].filter(kept))))
    if values is None or not len(numbers := values.numbers[kept & np.isfinite(values.numbers)]):
        return []
    result = numbers.sum() if operation == "sum" else numbers.mean()
    return [
        np.format_float_positional(
            result,
            precision=12 if operation == "sum" else 6,
            fractional=operation != "sum",
            trim="-",
        )
    ]
