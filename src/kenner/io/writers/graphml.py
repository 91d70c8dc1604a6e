"""Facts as GraphML: a node for each entity, and an edge with its figures for each row."""

from pathlib import Path
from xml.sax.saxutils import quoteattr

import polars as pl
import polars.selectors as cs

from kenner.support.errors import OutputError

# A parser would turn bare tabs and line breaks into spaces or line feeds.
_ESCAPES = {mark: f"&#{ord(mark)};" for mark in '&<>"\t\n\r'}
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
_OF_NODES = ("head", "tail", "head_label", "tail_label", "error")


def write_graphml(rows: pl.DataFrame, draft: Path) -> None:
    _check_is_xml(rows)
    properties = rows.drop(_OF_NODES, strict=False)
    if "label" not in properties.columns:  # which Gephi shows, and Neo4j takes for the type
        properties = properties.with_columns(label="relation")
    keys = [
        f'<key id="d{i}" for="edge" attr.name={quoteattr(name)} attr.type="{_type(dtype)}"/>'
        for i, (name, dtype) in enumerate(properties.schema.items())
    ]
    data = [_data(f"d{i}", pl.lit(column)) for i, column in enumerate(properties)]
    edge = pl.format(
        '<edge source="{}" target="{}">{}</edge>',
        *(_escaped(pl.col(end)) for end in ("head", "tail")),
        pl.concat_str(data, ignore_nulls=True),
    )
    node = pl.format(
        '<node id="{}">{}</node>', _escaped(pl.col("id")), _data("label", pl.col("label"))
    )
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        '<key id="label" for="node" attr.name="label" attr.type="string"/>',
        *keys,
        '<graph edgedefault="directed">',
        *_nodes(rows).select(node).to_series(),
        *rows.select(edge).to_series(),
        "</graph>\n</graphml>\n",
    ]
    draft.write_text("\n".join(lines), encoding="utf-8")


def _nodes(rows: pl.DataFrame) -> pl.DataFrame:
    ends = [
        rows.select(id=end, label=rows.get_column(f"{end}_label", default=rows[end]).cast(str))
        for end in ("head", "tail")
    ]
    nodes = pl.concat(ends).unique("id", keep="first", maintain_order=True)
    return nodes.with_columns(label=pl.coalesce("label", "id"))


def _data(key: str, value: pl.Expr) -> pl.Expr:
    return pl.lit(f'<data key="{key}">') + _escaped(value) + pl.lit("</data>")


def _escaped(value: pl.Expr) -> pl.Expr:
    return value.cast(pl.String).str.replace_many(_ESCAPES)


def _type(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "long" if dtype.is_integer() else "double"
    return "boolean" if dtype == pl.Boolean else "string"


def _check_is_xml(rows: pl.DataFrame) -> None:
    for text in [pl.Series("the header", rows.columns), *rows.select(cs.string())]:
        if len(broken := text.filter(text.str.contains(_NOT_XML))):
            raise OutputError(
                f"{broken[0][:60]!r} in {text.name} has a control character, which XML cannot "
                "hold. Use .csv, .parquet or .jsonl."
            )
