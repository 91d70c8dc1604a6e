"""Names are kept exactly, so point out those that were probably not meant as written."""

import polars as pl

from kenner.io.readers.part import counted

_NAME = pl.col("name")
_DOUBTS = {
    "white space at an end": _NAME.str.strip_chars() != _NAME,
    "a no-break space or a hidden character": _NAME.str.contains(r"[\xa0\u200b\ufeff\p{Cc}]"),
    "quotes around (in a TSV file, --format csv removes them)": _NAME.str.contains('^".*"$'),
}
_IS_SIMPLE = _NAME.str.contains("^[!-~]+$")  # spares most names the costly steps
_PLAIN_FORM = (
    _NAME.str.normalize("NFKC")
    .str.to_lowercase()
    .str.replace_all(r"\p{Cf}", "")
    .str.replace_all(r"\s+", " ")
    .str.strip_chars()
)


def spelling_notices(facts: pl.DataFrame) -> list[str]:
    entities = pl.concat([facts["head"].unique(), facts["tail"].unique()]).unique()
    notices = []
    for kind, names in {"entity": entities, "relation": facts["relation"].unique()}.items():
        table, noun = names.to_frame("name"), f"{kind} name"
        for doubt, holds in _DOUBTS.items():
            if len(odd := table.filter(holds)["name"]):
                notices.append(
                    f"Kept as written: {counted(len(odd), noun)} with {doubt}, "
                    f"such as {odd.min()!r:.80}."
                )
        # In IRIs, `Person` and `person` differ by convention.
        typed = table.filter(~_NAME.str.contains("://", literal=True))
        simple, other = typed.filter(_IS_SIMPLE), typed.filter(~_IS_SIMPLE)
        other = other.select(_NAME.str.normalize("NFC").unique())  # as the graph joins them
        forms = [
            simple.with_columns(form=_NAME.str.to_lowercase()),
            other.with_columns(form=_PLAIN_FORM),
        ]
        alike = pl.concat(forms).filter(pl.col("form").is_duplicated())
        if alike.height:
            first, second = alike.sort("form", "name")["name"].head(2)
            show = repr if first.lower() == second.lower() else ascii
            notices.append(
                f"Kept apart: {counted(alike.height, noun)} that differ from another only in "
                f"letter case, spacing or look-alike characters, such as {show(first)} and "
                f"{show(second)}."
            )
    return notices
