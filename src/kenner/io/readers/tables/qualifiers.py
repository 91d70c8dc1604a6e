"""What a row says about its fact: that it is false, how strong it is, that it holds both ways."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import DENIED, WEIGHT, counted
from kenner.io.readers.tables.attributes import as_numbers
from kenner.io.readers.tables.grid import Grid, cell
from kenner.io.readers.tables.profiles import Profile
from kenner.io.readers.tables.vocabulary import (
    LESSER_TRUTH_WORDS,
    NEGATION_WORDS,
    TRUTH_WORDS,
    VERDICT_WORDS,
    names_weight,
)
from kenner.support.errors import InputError

_YES = "1 + true t yes y positive pos accepted accept correct wahr vrai verdadero ja oui sí"
_NO = "0 -1 - false f no n negative neg rejected reject incorrect wrong falsch faux falso nein non"
_AFFIRMED, _NEGATED = "affirmed asserted present", "negated absent"
ANSWERS = dict.fromkeys(f"{_YES} {_AFFIRMED}".split(), True)
ANSWERS |= dict.fromkeys(f"{_NO} {_NEGATED}".split(), False)
_DENIALS = ANSWERS | dict.fromkeys(f"not x {_NEGATED}".split(), True)
_DENIALS |= dict.fromkeys(_AFFIRMED.split(), False)
_DENIALS |= dict.fromkeys(["na", "n/a", "nan", "null", "none", "\\n"], False)
_MODIFIER_WORDS = ("qualifier", "qualifiers", "modifier", "predicatemodifier")
_NOT = r"(?i)(^|\|)\s*not($|[| ])"  # among a cell's qualifiers
# The Gene Ontology's `NOT|enables` and `NOT enables`, and SemMedDB's `NEG_TREATS`.
_NOT_BEFORE = r"^(?:NOT(?:\|| +)(\p{Ll}.*)|NEG_(.+))"
_BOTH_WAYS = {"directed": False, "undirected": True, "mutual": True, "mixed": False}
_DIRECTED_WORDS = ("directed", "isdirected")
_UNDIRECTED_WORDS = ("undirected", "isundirected", "bidirectional", "symmetric")
_LARGEST_UNNAMED_WEIGHT = 10_000  # beyond it lie a spreadsheet's times


def holds_labels(column: Profile) -> bool:
    """Whether a column has both a yes and a no, and nothing else."""
    few = column.distinct <= len(ANSWERS)
    return few and {ANSWERS.get(text) for text in _plain(column.values.unique())} == {True, False}


def truth_column(grid: Grid, free: Sequence[Profile], *, lesser: bool = False) -> Profile | None:
    """With `lesser`, the ends are known, so that a column with a vaguer title may be it."""
    for column in free:
        if column.word in NEGATION_WORDS.split() and _is_mostly(column, _DENIALS):
            return column
        if column.word in _MODIFIER_WORDS and grid.rows[str(column.index)].str.contains(_NOT).any():
            return column
    words = (LESSER_TRUTH_WORDS if lesser else TRUTH_WORDS).split()
    for column in free:
        is_sparse_caption = column.word == "label" and not (column.is_full or holds_labels(column))
        if column.word in words and not is_sparse_caption and _is_mostly(column, ANSWERS):
            return column
        if lesser and holds_labels(column) and "negated" in _plain(column.values.unique()):
            return column
    is_last = grid.header is None and len(free) == 1 and not free[0].cells.has_nulls()
    return free[0] if is_last and holds_labels(free[0]) else None


def weight_column(free: Sequence[Profile]) -> Profile | None:
    numbers = [column for column in free if column.is_number]
    for lesser in (False, True):
        if titled := [c for c in numbers if names_weight(c.title, lesser=lesser)]:
            overall = [c for c in titled if len(c.tokens) == 1 or "combined" in c.tokens]
            return (overall or titled)[0]
    fractions = [c for c in numbers if not c.title and c.kind == "decimal"]
    is_clear = len(fractions) == 1 and fractions[0].span[1] < _LARGEST_UNNAMED_WEIGHT
    return fractions[0] if is_clear else None


def direction_column(free: Sequence[Profile]) -> Profile | None:
    """Gephi's `Type`, or a column such as `directed`."""
    for column in free:
        is_flag = column.word in (*_DIRECTED_WORDS, *_UNDIRECTED_WORDS)
        if _is_mostly(column, ANSWERS if is_flag else _BOTH_WAYS):
            return column
    return None


def with_denials(grid: Grid, column: Profile, options: ReadOptions) -> tuple[Grid, pl.Expr]:
    """The grid without rows that say neither yes nor no, and whether each row is denied."""
    text = cell(column.index)
    if column.word in _MODIFIER_WORDS:
        return grid, text.str.contains(_NOT).fill_null(False)
    if column.word in NEGATION_WORDS.split():
        denied = text.is_not_null() & _looked_up(grid, column, _DENIALS)
    else:
        denied = ~_looked_up(grid, column, ANSWERS)
    if column.word in VERDICT_WORDS.split() and (blank := grid.rows.filter(text.is_null()).height):
        denied = text.is_not_null() & denied
        if not options.other_columns:  # else each row is wanted, and none is stored
            grid = replace(grid, rows=grid.rows.filter(text.is_not_null())).noting(
                f"{grid.name}: {counted(blank, 'row')} without a verdict left out."
            )
    if (unclear := grid.rows.filter(denied.is_null())).height:
        found = unclear[str(column.index)][0]
        said = "is empty" if found is None else f"has {found!r:.40}, which is neither yes nor no"
        fault = f"{grid.title(column.index)} says which rows are true, but {said}"
        grid = grid.without_bad_rows(denied.is_null(), fault, skip=options.skip_bad_rows)
    return grid, denied


def with_denying_relations(facts: pl.DataFrame) -> pl.DataFrame:
    """A relation such as `NOT|enables` denies the fact with the relation `enables`."""
    if not facts["relation"].str.contains("^(NOT|NEG_)").any():
        return facts
    denied = pl.coalesce(pl.col("relation").str.extract(_NOT_BEFORE, group) for group in (1, 2))
    earlier = pl.col(DENIED) if DENIED in facts.columns else pl.lit(False)
    return facts.with_columns(
        denied.fill_null(pl.col("relation")), (denied.is_not_null() | earlier).alias(DENIED)
    )


def weights(grid: Grid, column: int) -> tuple[pl.Series, list[str]]:
    """Null where a cell holds no number, with a notice."""
    texts = grid.rows[str(column)]
    numbers = texts.cast(pl.Float64, strict=False)
    if numbers.null_count() > texts.null_count():
        numbers = as_numbers(texts)
    odd = texts.filter(numbers.is_null()).drop_nulls() if numbers.has_nulls() else texts.clear()
    if odd.is_empty():
        return numbers.alias(WEIGHT), []
    if not numbers.count():
        raise InputError(
            f"{grid.name}: the weights ({grid.title(column)}) must be numbers, and "
            f"{odd[0]!r:.40} is none. Name another column with --weight-column."
        )
    return numbers.alias(WEIGHT), [
        f"{grid.name}: {counted(len(odd), 'fact')} kept without a weight, because "
        f"{grid.title(column)} has no number there but text such as {odd[0]!r:.40}."
    ]


def both_ways(grid: Grid, column: Profile) -> pl.Expr:
    """Whether each row is undirected."""
    if column.word in _DIRECTED_WORDS:
        return ~_looked_up(grid, column, ANSWERS).fill_null(True)
    meanings = ANSWERS if column.word in _UNDIRECTED_WORDS else _BOTH_WAYS
    return _looked_up(grid, column, meanings).fill_null(False)


def with_directions(facts: pl.DataFrame, undirected: pl.Series) -> tuple[pl.DataFrame, list[str]]:
    """The relations that hold both ways. Undirected rows of the others are added in reverse."""
    by_relation = facts.select("relation", all=undirected).group_by("relation").agg(pl.all().all())
    relations = by_relation.filter("all")["relation"].sort()
    mirrored = facts.filter(undirected & ~facts["relation"].is_in(relations.implode()))
    mirrored = mirrored.with_columns(head="tail", tail="head")
    return pl.concat([facts, mirrored]), relations.to_list()


def _is_mostly(column: Profile, meanings: dict[str, bool]) -> bool:
    """A few other words are slips, but any other number shows a scale or a numbering."""
    texts = _plain(column.values)
    known = texts.is_in(list(meanings))
    if texts.filter(~known).cast(pl.Float64, strict=False).is_finite().any():
        return False
    return bool(len(known)) and 2 * int(known.sum()) >= len(known)


def _looked_up(grid: Grid, column: Profile, meanings: dict[str, bool]) -> pl.Expr:
    texts = grid.rows[str(column.index)].unique().drop_nulls()
    meant = _plain(texts).replace_strict(meanings, default=None, return_dtype=pl.Boolean)
    return cell(column.index).replace_strict(texts, meant, default=None, return_dtype=pl.Boolean)


def _plain(texts: pl.Series) -> pl.Series:
    """In lower case, and a number in one spelling: +1 and 1.0 are 1."""
    texts = texts.str.strip_chars().str.to_lowercase()
    numbers = texts.str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(None)
    return numbers.cast(pl.String).str.strip_suffix(".0").fill_null(texts)
