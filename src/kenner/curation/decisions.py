"""A review's decisions, by name, in SQLite. Each is on the disk before it is acknowledged."""

import json
import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kenner.support.errors import ConflictError, DatabaseError, InputError, UnknownNameError

Row = dict[str, Any]
Key = tuple[str, str, str, str | None]

_APPLICATION_ID = int.from_bytes(b"knnr")
_RESULTS_KEPT = 12
_COLUMNS = "id, head, relation, tail, time, verdict, probability, decided, applied"
# The released format. A result is JSON with the keys that `--json` prints for its kind.
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
CREATE TABLE IF NOT EXISTS decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    head TEXT NOT NULL, relation TEXT NOT NULL, tail TEXT NOT NULL, time TEXT,
    verdict TEXT NOT NULL CHECK (verdict IN ('accepted', 'rejected')),
    probability REAL,
    decided TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    applied INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS by_fact ON decisions (head, relation, tail);
CREATE INDEX IF NOT EXISTS by_tail ON decisions (tail);
-- The latest decision on a fact counts, so undoing it brings back the one before.
CREATE VIEW IF NOT EXISTS standing AS SELECT * FROM decisions d WHERE NOT EXISTS (
    SELECT 1 FROM decisions later WHERE later.head = d.head AND later.relation = d.relation
    AND later.tail = d.tail AND later.time IS d.time AND later.id > d.id
);
CREATE TABLE IF NOT EXISTS results (model TEXT, kind TEXT, json TEXT, PRIMARY KEY (model, kind));
COMMIT;
"""


def key(row: Row) -> Key:
    return row["head"], row["relation"], row["tail"], row.get("time")


class Decisions:
    """The file is made at the first write. It also keeps the queues, so a review can resume."""

    def __init__(self, path: Path) -> None:
        self.path, self._turn = path, threading.RLock()
        self._connection: sqlite3.Connection | None = None
        try:
            self._read("SELECT 1")
        except DatabaseError as error:
            raise InputError(f"{error} Name another file with --decisions.") from None

    def record(self, fact: Key, verdict: str, probability: float | None) -> Row:
        return self._run(
            "INSERT INTO decisions (head, relation, tail, time, verdict, probability) "
            f"VALUES (?, ?, ?, ?, ?, ?) RETURNING {_COLUMNS}",
            (*fact, verdict, probability),
        )[0]

    def undo(self, number: int) -> Row:
        if rows := self._read(
            f"DELETE FROM decisions WHERE id = ? AND NOT applied RETURNING {_COLUMNS}", number
        ):
            return rows[0]
        if self._read("SELECT 1 FROM decisions WHERE id = ?", number):
            raise ConflictError(
                "this decision is already applied. Decide the other way, and apply that."
            )
        raise UnknownNameError(f"there is no decision {number}.")

    def standing(self) -> list[Row]:
        """The latest first."""
        return self._read(f"SELECT {_COLUMNS} FROM standing ORDER BY id DESC")

    def version(self) -> list[Row]:
        """It changes whenever the decisions do, since no id is ever used again."""
        return self._read("SELECT count(*), max(id) FROM decisions")

    def about(self, entity: str) -> dict[Key, Row]:
        rows = self._read(
            f"SELECT {_COLUMNS} FROM standing WHERE head = ? OR tail = ?", entity, entity
        )
        return {key(row): row for row in rows}

    def rejected(self, entity: str, time: str | None) -> list[tuple[str, str, str]]:
        """The facts about an entity that stand rejected for this time."""
        own = self.about(entity).items()
        return [fact[:3] for fact, row in own if (fact[3], row["verdict"]) == (time, "rejected")]

    def mark_applied(self, numbers: Sequence[int]) -> None:
        self._read(
            "UPDATE decisions SET applied = 1 WHERE id IN (SELECT value FROM json_each(?))",
            json.dumps(numbers),
        )

    def keep_result(self, model: str, kind: str, result: Row) -> None:
        self._run(
            "REPLACE INTO results (model, kind, json) VALUES (?, ?, ?)",
            (model, kind, json.dumps(result)),
        )
        self._run(
            "DELETE FROM results WHERE rowid <= (SELECT max(rowid) FROM results) - ?",
            (_RESULTS_KEPT,),
        )

    def result(self, model: str, kind: str) -> Row | None:
        rows = self._read("SELECT json FROM results WHERE model = ? AND kind = ?", model, kind)
        return json.loads(rows[0]["json"]) if rows else None

    def pass_results_on(self, old: str, new: str) -> None:
        self._read("UPDATE OR REPLACE results SET model = ? WHERE model = ?", new, old)

    def close(self) -> None:
        with self._turn:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def _read(self, statement: str, *values: object) -> list[Row]:
        """For a statement that has nothing to do while there is no file."""
        if self._connection is None and not self.path.exists():
            return []
        return self._run(statement, values)

    def _run(self, statement: str, values: Sequence[object]) -> list[Row]:
        with self._turn:
            try:
                self._connection = self._connection or self._connect()
                return [dict(row) for row in self._connection.execute(statement, values)]
            except sqlite3.Error as error:
                raise DatabaseError(f"cannot use the decisions in {self.path}: {error}.") from error

    def _connect(self) -> sqlite3.Connection:
        # Without a transaction, each statement commits by itself.
        connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        try:
            connection.execute("PRAGMA synchronous = EXTRA")
            if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                if connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                    raise sqlite3.DatabaseError("it is another program's database")
                connection.executescript(_SCHEMA)
        except sqlite3.Error:
            connection.close()
            raise
        connection.row_factory = sqlite3.Row
        return connection
