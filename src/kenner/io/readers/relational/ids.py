"""The ids of rows and values, such as `orders:10248`, `lines:10248/2` and `city:Reims`."""

import polars as pl

_ESCAPES = {"%": "%25", "/": "%2F"}


def entity_id(space: str, parts: list[pl.Series]) -> pl.Series:
    """Null where any part is. `space` is a table or a domain."""
    if len(parts) > 1:
        parts = [part.str.replace_many(_ESCAPES) for part in parts]
    return pl.select(pl.lit(f"{space}:") + pl.concat_str(parts, separator="/")).to_series()


def parts_of(entity: str, space: str, width: int) -> list[str] | None:
    """What `entity_id` made this id from, if it did."""
    if not entity.startswith(f"{space}:"):
        return None
    text = entity.removeprefix(f"{space}:")
    if width == 1:
        return [text]
    parts = [part.replace("%2F", "/").replace("%25", "%") for part in text.split("/")]
    return parts if len(parts) == width else None
