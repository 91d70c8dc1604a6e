"""Commands that study a model's relations, and methods side by side."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import kenner
from kenner.cli import show
from kenner.cli.options import Entities, Json, ModelPath, Output, Plot, Seed, Sources, reads_files
from kenner.support.errors import InputError

if TYPE_CHECKING:
    import polars as pl

_RELATION_COLUMNS = {
    "label": "relation",
    **{
        name: name
        for name in ("facts", "missing", "cardinality", "symmetry", "inverse", "questions", "mrr")
    },
    "matrix_symmetry": "matrix symmetry",
    **{name: name for name in ("translation", "relatedness", "type")},
}


@reads_files
def relations(
    model: ModelPath,
    test: Annotated[Path | None, Option(help="Measure accuracy on these facts.")] = None,
    plot: Plot = None,
    attention: Annotated[Path | None, Option(help="Draw ITransF's attention heat maps.")] = None,
    output: Output = None,
    as_json: Json = False,
    *,
    options: Any,
) -> None:
    """Describe each relation: what it lacks, its shape, and how well it is predicted."""
    from kenner.api.rendering.plots import plot_attention, plot_relations

    show.check_output(output, "table")
    show.check_output(plot, "plot")
    show.check_output(attention, "plot")
    loaded = kenner.load(model)
    if attention is not None:
        plot_attention(loaded.attention(), attention)
    table = loaded.relations(test, options=options)
    filled = {
        name: title
        for name, title in _RELATION_COLUMNS.items()
        if name in table and table[name].count()
    }
    if as_json or output is not None or "text" not in table:
        show.deliver(table, filled, as_json, output)
    else:
        show.results(_with_ranges(table), filled)
        show.say("\n".join(["", *table.sort("missing", descending=True)["text"]]))
    if plot is not None:
        plot_relations(table, plot)


def _with_ranges(table: "pl.DataFrame") -> "pl.DataFrame":
    """Where the data cannot settle what is missing, one number would be taken for a finding."""
    import polars as pl

    shown = [
        f"{row['missing_low']:,.0f} to {row['missing_high']:,.0f}"
        if row["completeness"] == "unsettled"
        else f"{row['missing']:,.0f}"
        for row in table.iter_rows(named=True)
    ]
    return table.with_columns(missing=pl.Series(shown, dtype=pl.String))


@reads_files
def compare(
    methods: Annotated[
        list[str], Option(metavar="NAME,...", help="The methods to compare with the default one.")
    ],
    sources: Sources = None,
    test: Annotated[
        Path | None,
        Option(help="The test facts. Default: the folder's test file, or a tenth of the facts."),
    ] = None,
    valid: Annotated[
        Path | None, Option(help="Validation facts, which tune or stop each method.")
    ] = None,
    entities: Entities = None,
    minutes: Annotated[
        float | None, Option(help="Give each method about this many minutes.")
    ] = None,
    seed: Seed = 0,
    plot: Plot = None,
    output: Output = None,
    as_json: Json = False,
    *,
    options: Any,
) -> None:
    """Fit several methods on one split, and compare their accuracy and time."""
    from kenner.api.methods import METHODS
    from kenner.api.rendering.plots import plot_comparison

    # In `--methods transe complex`, the parser takes the second name for a source.
    more = [path for path in sources or [] if path in METHODS and not Path(path).exists()]
    if not (files := [path for path in sources or [] if path not in more]):
        raise InputError("give a file or folder of facts to compare the methods on.")
    show.check_output(output, "table")
    show.check_output(plot, "plot")
    table = kenner.compare(
        *files,
        methods=",".join([*methods, *more]).replace(",", " ").split(),
        test=test,
        valid=valid,
        entities=entities,
        minutes=minutes,
        seed=seed,
        options=options,
    )
    shown = ("method", "mrr", "hits@1", "hits@10", "calibration_error", "seconds")
    show.deliver(table, {name: name.replace("_", " ") for name in shown}, as_json, output)
    if plot is not None:
        plot_comparison(table, plot)
