"""Relational data: blank some cells of Northwind's orders, and see whether they are filled in."""

import csv
import shutil
import sys

import numpy as np
import polars as pl
import sqlalchemy as sa
from harness import HERE, table

import kenner

BLANKED, SHARE = ("customerID", "shipCity", "shipCountry"), 0.02


def blanked_folder(source, folder, seed=0):
    """Returns (head, relation, value) for the blanks in rows that have the header's width."""
    shutil.copytree(source, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    header, *rows = _rows(source / "orders.csv")
    whole = [row for row in rows if len(row) == len(header)]
    random, blanks = np.random.default_rng(seed), []
    for column in BLANKED:
        for i in random.choice(len(whole), round(SHARE * len(whole)), replace=False):
            row, place = whole[i], header.index(column)
            blanks.append((f"orders:{row[0]}", f"orders.{column}", row[place]))
            row[place] = ""
    with (folder / "orders.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return blanks


def load(folder, url):
    """The folder's well-formed rows in a database, as text and with no key declared."""
    engine, schema = sa.create_engine(url), sa.MetaData()
    with engine.begin() as connection:
        for path in folder.glob("*.csv"):
            header, *rows = _rows(path)
            own = sa.Table(path.stem, schema, *(sa.Column(name, sa.Text) for name in header))
            own.create(connection)
            cells = ([None if text in ("", "NULL") else text for text in row] for row in rows)
            whole = (row for row in cells if len(row) == len(header))
            records = [dict(zip(header, row, strict=True)) for row in whole]
            connection.execute(own.insert(), records)
    engine.dispose()


def _rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def _contents(graph):
    return graph.to_frame().rows(), graph.entities.table.rows(), graph.attributes.rows()


def databases(bench):
    sys.path.append(str(HERE.parent / "tests"))
    from servers import running_postgres

    folder, file = bench.work / "northwind", bench.work / "northwind.sqlite"
    blanks = blanked_folder(bench.graphs.parent / "tables" / "northwind", folder)
    wanted = _contents(kenner.read(folder, skip_bad_rows=True))
    file.unlink(missing_ok=True)
    load(folder, f"sqlite:///{file}")
    with running_postgres() as server:
        load(folder, f"{server}/postgres".replace("://", "+psycopg://"))
        same = [_contents(kenner.read(own)) == wanted for own in (file, f"{server}/postgres")]

    model = kenner.load(bench.fit("northwind", folder, "--skip-bad-rows").path)
    value = pl.col("tail").str.extract(":(.*)")
    first = [
        model.suggest(relation, head=head, top=1).select(value).to_series().to_list() == [text]
        for head, relation, text in blanks
    ]
    top = model.suggest(top=len(blanks)).select("head", "relation", value, "probability").rows()
    row = {
        "blanks": len(blanks),
        "right value first": np.mean(first),
        "blanks among as many suggestions": sum(own[:3] in blanks for own in top),
        "expected": sum(own[3] for own in top),
        "same graph from SQLite": "yes" if same[0] else "no",
        "and from PostgreSQL": "yes" if same[1] else "no",
    }
    table("Northwind with empty cells", [row])
