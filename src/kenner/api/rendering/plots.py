"""Plots, which need the `plot` extra."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kenner.support.errors import OutputError, UnsupportedError
from kenner.support.extras import require
from kenner.support.files import PathLike, check_writable, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = ("png", "svg", "pdf")
_RELATIONS_DRAWN = 30
_RELATION_PANELS = {
    "symmetry": "Share stored both ways",
    "mrr": "MRR",
    "matrix_symmetry": "Matrix symmetry",
    "translation": "Translation norm",
    "eigenvalues": "Eigenvalue profile",
}
_TYPE_COLOURS = {"relatedness": "C0", "specialisation": "C1", "context shift": "C2"}


def check_plot(path: PathLike) -> str:
    """Fail before long work if no plot can be written to `path`. Returns its format."""
    require("plot", "a plot")
    extension = Path(path).suffix.lower().lstrip(".")
    if extension not in _FORMATS:
        raise OutputError(f"cannot write {path}: a plot's name must end in .png, .svg or .pdf.")
    check_writable(path)
    return extension


@contextmanager
def drawing(path: PathLike | BytesIO, width: float, height: float) -> Iterator["Figure"]:
    """A figure of so many inches, saved when the block ends. Names in it stay plain text."""
    extension = "png" if isinstance(path, BytesIO) else check_plot(path)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(width, height), dpi=150, layout="constrained")
        yield figure
        with nullcontext(path) if isinstance(path, BytesIO) else replacing(path) as draft:
            figure.savefig(draft, format=extension)


def plot_reliability(bins: pl.DataFrame, error: float | None, path: PathLike | BytesIO) -> None:
    if error is None:
        raise UnsupportedError("this model gives no probabilities, so there is nothing to plot.")
    with drawing(path, 5, 5) as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], "--", color="0.6", label="perfect calibration")
        share = bins["share_true"]
        axes.errorbar(
            bins["probability"],
            share,
            yerr=2 * (share * (1 - share) / bins["count"]).sqrt(),
            marker="o",
            capsize=3,
            clip_on=False,
            label="this model, ± 2 standard errors",
        )
        axes.set(
            xlim=(0, 1),
            ylim=(0, 1),
            aspect="equal",
            xlabel="Share given to the first answer",
            ylabel="Fraction of first answers that are test facts",
            title=f"Calibration error {error:.3f} on {bins['count'].sum():,} questions",
        )
        axes.grid(alpha=0.25)
        axes.legend(loc="upper left")


def plot_comparison(table: pl.DataFrame, path: PathLike) -> None:
    """Accuracy against time, from the table that `kenner.compare` gives."""
    points = table.select("method", "seconds", "mrr").rows()
    with drawing(path, 6.5, 4.5) as figure:
        axes = figure.subplots()
        for place, (name, seconds, mrr) in enumerate(points):
            axes.scatter(seconds, mrr, s=60, color="C1" if name == "default" else "C0", zorder=3)
            # Neighbours in accuracy are labelled on opposite sides, so that they do not collide.
            side = {"xytext": (-7, 0), "ha": "right"} if place % 2 else {"xytext": (7, 0)}
            axes.annotate(name, (seconds, mrr), textcoords="offset points", va="center", **side)
        axes.set(xscale="log", xlabel="Seconds to fit", ylabel="Filtered test MRR")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(lambda x, _: f"{x:g}" * (f"{x:e}"[0] in "25"))
        axes.margins(0.18, 0.1)
        axes.grid(alpha=0.25, which="both")


def plot_relations(table: pl.DataFrame, path: PathLike) -> None:
    """The largest relations of the table that `Model.relations` gives, coloured by type."""
    table = table.head(_RELATIONS_DRAWN)
    columns = [name for name in _RELATION_PANELS if table[name].count()]
    colours = [_TYPE_COLOURS.get(kind, "0.6") for kind in table["type"]]
    with drawing(path, 2.5 + 2.2 * len(columns), 1.4 + 0.27 * table.height) as figure:
        panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
        for axes, name in zip(panels, columns, strict=True):
            axes.set_title(_RELATION_PANELS[name], fontsize=10)
            if name == "eigenvalues":
                for row, profile in enumerate(table[name].to_list()):
                    sizes = np.array(profile or [0.0])
                    bottom = row + 0.4
                    x = np.linspace(0, 1, len(sizes))
                    axes.fill_between(x, bottom, bottom - 0.8 * sizes, color=colours[row], lw=0)
                axes.set_xticks([0, 1], ["largest", "smallest"])
            else:
                axes.barh(range(table.height), table[name].fill_null(np.nan), color=colours)
                axes.grid(axis="x", alpha=0.25)
        panels[0].set_yticks(range(table.height), map(shortened, table["label"]))
        panels[0].set_ylim(table.height - 0.5, -0.5)
        if kinds := [kind for kind in _TYPE_COLOURS if kind in table["type"]]:
            marks = [panels[0].scatter([], [], color=_TYPE_COLOURS[k], marker="s") for k in kinds]
            figure.legend(marks, kinds, loc="outside lower center", ncols=3, frameon=False)


def plot_attention(table: pl.DataFrame, path: PathLike) -> None:
    """Heat maps of the table that `Model.attention` gives, for the largest relations."""
    table = table.head(_RELATIONS_DRAWN)
    sides = {side: np.abs(table[side].to_numpy()) for side in ("head", "tail")}
    total = sides["head"].sum(axis=0) + sides["tail"].sum(axis=0)
    used = np.sort(np.argsort(-total, kind="stable")[: min(np.count_nonzero(total), 40)])
    with drawing(path, 3.5 + 0.36 * len(used), 1.4 + 0.27 * table.height) as figure:
        panels = figure.subplots(1, 2, sharey=True)
        top = max(weights.max() for weights in sides.values())
        for axes, (side, weights) in zip(panels, sides.items(), strict=True):
            image = axes.imshow(weights[:, used], cmap="Blues", aspect="auto", vmin=0, vmax=top)
            axes.set(title=f"Projecting the {side}", xlabel="Concept")
            axes.set_xticks(range(len(used)), map(str, used), fontsize=6)
        panels[0].set_yticks(range(table.height), map(shortened, table["label"]))
        figure.colorbar(image, label="Attention")


def shortened(name: str, length: int = 32) -> str:
    """The end of a long name, which tells paths and IRIs apart."""
    return name if len(name) <= length else f"…{name[1 - length :]}"
