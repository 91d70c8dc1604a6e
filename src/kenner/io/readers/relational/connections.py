"""Read-only connections to SQLite and PostgreSQL."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from kenner.io.readers.addresses import Address
from kenner.support.errors import DatabaseError, InputError
from kenner.support.extras import require

_CONNECT_SECONDS = 15


@contextmanager
def connected(source: Path | Address) -> Iterator[sa.Connection]:
    """All that is read in the block is one snapshot."""
    if isinstance(source, Path):
        engine = sa.create_engine("sqlite://", creator=lambda: _sqlite(source))
    else:
        parameters = _postgres_parameters(source)
        engine = sa.create_engine(
            "postgresql+psycopg://",
            connect_args=parameters,
            isolation_level="REPEATABLE READ",
            execution_options={"postgresql_readonly": True},
        )
    try:
        with engine.connect() as connection:
            yield connection
    except sa.exc.DBAPIError as error:
        reason = " ".join(str(error.orig).split("\n")[0].split())
        raise DatabaseError(f"{source} cannot be read: {reason.rstrip('.')}.") from None
    finally:
        engine.dispose()


def _sqlite(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    connection.execute("PRAGMA trusted_schema = OFF")  # as SQLite advises for others' files
    connection.execute("BEGIN")
    return connection


def _postgres_parameters(address: Address) -> dict[str, Any]:
    if not address.is_postgres:
        raise InputError(
            f"{address}: kenner connects only to postgresql:// and to SPARQL endpoints. Give a "
            "SQLite file by its path, and export any other database as a folder of CSV files."
        )
    require("postgres", "reading from PostgreSQL")
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    rest = address.url.partition("://")[2]
    invalid = InputError(
        "this PostgreSQL URL is not valid. Check its parameters, and percent-encode any @ / ? % or "
        "space in its user, password or database, as %40 %2F %3F %25 %20."
    )
    # libpq would take a part of such a password for the host, look it up, and print it.
    if not re.fullmatch(r"([^@/?]*@)?[^@]*", rest):
        raise invalid
    try:
        given = conninfo_to_dict(f"postgresql://{rest}")
    except (ProgrammingError, UnicodeError):  # its message may quote the password
        raise invalid from None
    if not re.fullmatch(r"[\d,]*", str(given.get("port", ""))):  # `user:password` with no host
        raise invalid
    return {"connect_timeout": _CONNECT_SECONDS, **given, "client_encoding": "utf8"}
