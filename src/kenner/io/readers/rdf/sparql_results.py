"""The saved results of a SPARQL SELECT query, in JSON, XML, TSV or CSV."""

from dataclasses import replace

import polars as pl
from pyoxigraph import QueryResultsFormat, QuerySolutions, parse_query_results

from kenner.io.readers.content import check_xml, damaged
from kenner.io.readers.limits import check_json_depth
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import Part
from kenner.io.readers.rdf.facts import read_statements
from kenner.io.readers.rdf.statements import STATEMENT_SCHEMA
from kenner.io.readers.tables.frames import polars_grid
from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.vocabulary import FACT_ROLES, recognise
from kenner.support.errors import InputError

_SYNTAXES = {
    b"{": QueryResultsFormat.JSON,
    b"<": QueryResultsFormat.XML,
    b"?": QueryResultsFormat.TSV,
}
_NODE = r"^((https?|urn|mailto|file|ftp|doi|tag):|_:)\S+$"  # CSV does not mark its IRIs


def sparql_pieces(data: bytes, name: str, options: ReadOptions) -> list[Grid | Part]:
    """Rows of subject, predicate and object are statements, and any others are a table."""
    syntax = _SYNTAXES.get(data.lstrip()[:1])
    terms = _csv_terms(data, name) if syntax is None else _terms(data, name, syntax)
    how = f"SPARQL results in {'CSV' if syntax is None else syntax.name.split()[-1]}"
    variables = list(terms)
    # Wikidata's label service gives the label of ?x as ?xLabel.
    labelled = [own for own in variables if f"{own}Label" in terms]
    variables = [
        own for own in variables if own.removesuffix("Label") not in labelled or own in labelled
    ]
    labels = [
        pl.DataFrame({"id": terms[own]["tail"], "label": terms[f"{own}Label"]["value"]})
        for own in labelled
    ]
    named = Part(labels=pl.concat([Part().labels, *labels], how="diagonal").drop_nulls("id"))
    roles = recognise(variables, FACT_ROLES)
    if len(variables) == 3 and len(roles) < 3 and _is_object(terms[variables[2]]):
        roles = {role: i for i, role in enumerate(FACT_ROLES)}
    rest = [own for i, own in enumerate(variables) if i not in roles.values()]
    if len(roles) == 3 and set(rest) <= {"g", "graph"} and not options.columns:
        head, relation, end = (terms[variables[roles[role]]] for role in FACT_ROLES)
        has_links = syntax is not None or end["tail"].count()  # else a table of plain names
        if has_links and not head["value"].count() and not relation["value"].count():
            table = end.with_columns(head=head["tail"], relation=relation["tail"])
            table = pl.concat([STATEMENT_SCHEMA.to_frame(), table], how="diagonal")
            table = table.drop_nulls(["head", "relation"]).filter(
                pl.coalesce("tail", "value").is_not_null()
            )
            return [read_statements(table, name, how), named]
    cells = pl.DataFrame(
        {own: terms[own]["tail"].fill_null(terms[own]["value"]) for own in variables}
    )
    return [replace(polars_grid(cells, name, how), header=tuple(variables)), named]


def _is_object(terms: pl.DataFrame) -> bool:
    """Only the object of a predicate that is a variable too is now an IRI and now a literal."""
    return bool(terms["tail"].count() and terms["value"].count())


def _terms(data: bytes, name: str, syntax: QueryResultsFormat) -> dict[str, pl.DataFrame]:
    """For each variable, its terms as the columns tail, value, datatype and language."""
    if syntax == QueryResultsFormat.XML:
        check_xml(data, name)
    elif syntax == QueryResultsFormat.JSON:
        check_json_depth(data, name)
    try:
        solutions = parse_query_results(data, syntax)
        if not isinstance(solutions, QuerySolutions):
            raise InputError(f"{name} holds the answer to an ASK query. Give that to a SELECT.")
        variables = [variable.value for variable in solutions.variables]
        text = solutions.serialize(format=QueryResultsFormat.TSV) or b""
    except (SyntaxError, OSError) as error:
        raise damaged(name, "a file of SPARQL results", error) from None
    cells = pl.read_csv(text, separator="\t", quote_char=None, infer_schema=False)
    return {own: _split(column) for own, column in zip(variables, cells, strict=True)}


def _split(terms: pl.Series) -> pl.DataFrame:
    """Terms as Turtle writes them, where a number has no quotes."""
    term = pl.col("term")
    is_node = term.str.contains("^(<[^<]|_:)")
    quoted = term.str.extract('^(".*")').str.json_decode(pl.String)
    return terms.to_frame("term").select(
        tail=pl.when(is_node).then(term.str.strip_prefix("<").str.strip_suffix(">")),
        value=pl.when(~is_node & ~term.str.starts_with("<<")).then(pl.coalesce(quoted, term)),
        datatype=term.str.extract(r'"\^\^<([^>"]*)>$'),
        language=term.str.extract(r'"@([\w-]+)$'),
    )


def _csv_terms(data: bytes, name: str) -> dict[str, pl.DataFrame]:
    try:
        cells = pl.read_csv(data, infer_schema=False)
    except pl.exceptions.PolarsError as error:
        raise damaged(name, "a file of SPARQL results", error) from None
    term = pl.col("term")
    is_node = term.str.contains(_NODE)
    return {
        column.name: column.to_frame("term").select(
            tail=pl.when(is_node).then(term), value=pl.when(~is_node).then(term)
        )
        for column in cells
    }
