"""A review's decisions, by name, in SQLite. Each is on the disk before it is acknowledged."""

import json
import secrets
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from kenner.support.errors import ConflictError, DatabaseError, InputError, UnknownNameError

Row = dict[str, Any]
Key = tuple[str, str, str, str | None]

# A decision on a pair has this for its relation. Its head is the entity that a merge keeps.
PAIR = ""
FOLLOWS = "follows"  # the queue of a decision that only came with another, as a correction does

_APPLICATION_ID = int.from_bytes(b"knnr")
_RESULTS_KEPT = 20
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
# Columns that a store gains at its first write. `batch` is shared by the decisions of one act,
# and `fit` names the fit whose model file took the decision in.
_ADDED = dict.fromkeys(("queue", "batch", "fit"))


class Entry(NamedTuple):
    """A decision that is yet to be recorded."""

    fact: Key
    verdict: str
    probability: float | None
    queue: str | None  # whose precision it counts towards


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

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of it is on the disk at the end, or none. No other writer comes between."""
        with self._turn:
            if self._connection is not None and self._connection.in_transaction:
                yield
                return
            self._run("BEGIN IMMEDIATE")
            try:
                held = {row["name"] for row in self._run("PRAGMA table_info(decisions)")}
                for column in (name for name in _ADDED if name not in held):
                    self._run(f"ALTER TABLE decisions ADD COLUMN {column} TEXT")
                yield
                self._run("COMMIT")
            finally:
                if self._connection is not None:
                    self._connection.rollback()

    def record(self, entries: Sequence[Entry]) -> list[Row]:
        """As one batch."""
        batch = secrets.token_hex(8)
        insert = (
            "INSERT INTO decisions (head, relation, tail, time, verdict, probability, queue, batch)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING *"
        )
        with self.transaction():
            return [self._run(insert, (*fact, *rest, batch))[0] for fact, *rest in entries]

    def latest(self, fact: Key) -> Row | None:
        """The decision that stands on a fact, or on a pair in either order."""
        head, relation, tail, time = fact
        of_one = "SELECT * FROM standing WHERE (head, relation, tail) = (?, ?, ?) AND time IS ?"
        rows = self._decisions(of_one, *fact)
        if relation == PAIR:
            rows += self._decisions(of_one, tail, relation, head, time)
        return max(rows, key=lambda row: row["id"], default=None)

    def undo(self, which: int | str) -> tuple[list[Row], int]:
        """Take back a decision by its id, or a batch. Gives those, and how many had to stay.

        One that was applied stays, and so does one that a later decision has overruled.
        """
        with self.transaction():
            column = "id" if isinstance(which, int) else "batch"
            rows = self._run(f"SELECT * FROM decisions WHERE {column} = ? ORDER BY id", (which,))
            if not rows:
                raise UnknownNameError("this decision has been undone already, or was never made.")
            undone = [row for row in rows if not row["applied"] and self.latest(key(row)) == row]
            if not undone:
                raise ConflictError(
                    "this decision is already applied. Decide the other way, and apply that."
                    if rows[0]["applied"]
                    else "a later decision, made elsewhere, has overruled this one. It stands."
                )
            self._change("DELETE FROM decisions", undone)
        return undone, len(rows) - len(undone)

    def standing(self) -> list[Row]:
        """On facts, the latest first."""
        return self._decisions("SELECT * FROM standing WHERE relation != ? ORDER BY id DESC", PAIR)

    def pairs(self) -> list[Row]:
        """The decision that stands on each pair, the latest first."""
        rows = self._decisions("SELECT * FROM decisions WHERE relation = ? ORDER BY id", PAIR)
        latest = {frozenset((row["head"], row["tail"])): row for row in rows}
        return sorted(latest.values(), key=lambda row: -row["id"])

    def version(self) -> tuple[int, ...]:
        """It changes whenever the file does, whichever process writes it."""
        with self._turn:
            others = [row["data_version"] for row in self._read("PRAGMA data_version")]
            return (*others, self._connection.total_changes) if self._connection else ()

    def about(self, entity: str) -> dict[Key, Row]:
        rows = self._decisions(
            "SELECT * FROM standing WHERE (head = ? OR tail = ?) AND relation != ?",
            *(entity, entity, PAIR),
        )
        return {key(row): row for row in rows}

    def rejected(self, entity: str, time: str | None) -> list[tuple[str, str, str]]:
        """The facts about an entity that stand rejected for this time."""
        own = self.about(entity).items()
        return [fact[:3] for fact, row in own if (fact[3], row["verdict"]) == (time, "rejected")]

    def mark(self, rows: Sequence[Row], *, applied: bool, fit: str | None = None) -> None:
        with self.transaction():
            self._change("UPDATE decisions SET applied = ?, fit = ?", rows, applied, fit)

    def keep_result(self, model: str, kind: str, result: Row | None) -> None:
        with self.transaction():
            self._run("DELETE FROM results WHERE model = ? AND kind = ?", (model, kind))
            if result is not None:
                self._run("INSERT INTO results VALUES (?, ?, ?)", (model, kind, json.dumps(result)))
            self._run(
                "DELETE FROM results WHERE rowid NOT IN "
                "(SELECT rowid FROM results ORDER BY rowid DESC LIMIT ?)",
                (_RESULTS_KEPT,),
            )

    def result(self, model: str, kind: str) -> Row | None:
        text = self.result_text(model, kind)
        return None if text is None else json.loads(text)

    def result_text(self, model: str, kind: str) -> str | None:
        rows = self._read("SELECT json FROM results WHERE model = ? AND kind = ?", model, kind)
        return rows[0]["json"] if rows else None

    def pass_results_on(self, old: str, new: str) -> None:
        self._read("UPDATE OR REPLACE results SET model = ? WHERE model = ?", new, old)

    def close(self) -> None:
        with self._turn:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def _change(self, statement: str, rows: Sequence[Row], *values: object) -> None:
        ids = json.dumps([row["id"] for row in rows])
        self._run(f"{statement} WHERE id IN (SELECT value FROM json_each(?))", (*values, ids))

    def _decisions(self, statement: str, *values: object) -> list[Row]:
        return [_ADDED | row for row in self._read(statement, *values)]

    def _read(self, statement: str, *values: object) -> list[Row]:
        """For a statement that has nothing to do while there is no file."""
        if self._connection is None and not self.path.exists():
            return []
        return self._run(statement, values)

    def _run(self, statement: str, values: Sequence[object] = ()) -> list[Row]:
        with self._turn:
            try:
                self._connection = self._connection or self._connect()
                cursor = self._connection.execute(statement, values)
                names = [column[0] for column in cursor.description or ()]
                return [dict(zip(names, row, strict=True)) for row in cursor]
            except sqlite3.Error as error:
                raise DatabaseError(f"cannot use the decisions in {self.path}: {error}.") from error

    def _connect(self) -> sqlite3.Connection:
        # Outside `transaction`, each statement commits by itself.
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
        return connection
