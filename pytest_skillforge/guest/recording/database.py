"""The trace on disk. Each batch is one short transaction, so any number of runs may write."""

from __future__ import annotations

import contextlib
import os
import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from sqlite3 import Connection, DatabaseError, connect
from typing import Any

from .records import READ, Result, Share, Span, Trace, ids

FILE_NAME = "trace.sqlite"
VERSION = 1
_SCHEMA = (
    "CREATE TABLE sources (digest TEXT PRIMARY KEY, content BLOB)",
    "CREATE TABLE spans (id INTEGER PRIMARY KEY, path BLOB, digest TEXT, lines BLOB)",
    "CREATE TABLE shares (id INTEGER UNIQUE, spans BLOB, partial TEXT, environment TEXT)",
    "CREATE TABLE results (id BLOB PRIMARY KEY, path BLOB, position INTEGER, outcome TEXT,"
    " seconds REAL, history TEXT, partial TEXT, spans BLOB, fixtures BLOB, run INTEGER)",
    "CREATE INDEX results_by_path ON results (path)",
    "CREATE TABLE tidied (rows INTEGER)",
    "INSERT INTO tidied VALUES (0)",
    f"PRAGMA user_version = {VERSION}",
)
_HISTORY = 5
_RUNS_KEPT = 3  # with no test of their own: they may be all that knows what runs at import
_SECONDS_TO_WAIT = 30


class NewerFormatError(Exception):
    pass


class Database:
    """Holds no connection between calls, so a fork or a kill finds nothing open."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.path = os.path.join(folder, FILE_NAME)

    def read(self) -> Trace:
        """Everything but the sources."""
        trace = Trace()
        with self._reading() as db:
            if db:
                for row in db.execute("SELECT * FROM spans"):
                    trace.spans[row[0]] = Span(row[0], _text(row[1]), row[2], array("I", row[3]))
                for row in db.execute("SELECT * FROM shares"):
                    trace.shares[row[0]] = Share(ids(row[1]), row[2], row[3])
                for result in map(_result, db.execute("SELECT * FROM results")):
                    trace.results[result.id] = result
        return trace

    def sources(self, digests: Iterable[str]) -> dict[str, bytes]:
        with self._reading() as db:
            query = "SELECT digest, content FROM sources WHERE digest = ?"
            rows = [row for digest in digests for row in db.execute(query, (digest,))] if db else []
        return {digest: zlib.decompress(content) for digest, content in rows}

    def add(self, batch: Trace, digest_now: Callable[[str], str]) -> None:
        """Store a batch. It must hold all that it refers to, as another run may have tidied."""
        with self._writing() as db:
            results = list(_with_history(db, batch, digest_now))
            _insert_parts(db, batch)
            db.executemany(
                "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [(_bytes(result.id), _bytes(result.path), *result[2:]) for result in results],
            )

    def replace(self, moved: Trace, stored: Trace) -> None:
        """Store results in a newer form, unless a run has replaced the `stored` ones meanwhile."""
        with self._writing() as db:
            needed = {
                id
                for part in (moved.results, moved.shares)
                for it in part.values()
                for id in it.spans
            }
            shares = {id for it in moved.results.values() for id in it.fixtures} - {*moved.shares}
            if {*_ids_in(db, "spans"), *moved.spans} >= needed and _ids_in(db, "shares") >= shares:
                _insert_parts(db, moved)
                db.executemany(
                    "UPDATE results SET spans = ?, fixtures = ?, run = ? WHERE id = ? AND run = ?",
                    [
                        (*it[-3:], _bytes(id), stored.results[id].run)
                        for id, it in moved.results.items()
                    ],
                )

    def tidy(self, tests_in: Mapping[str, Iterable[str]], exists: Callable[[str], bool]) -> None:
        """Forget deleted tests. `tests_in` lists every test of some files."""
        with self._writing() as db:
            for (stored,) in db.execute("SELECT DISTINCT path FROM results").fetchall():
                path = _text(stored)
                if path in tests_in or not exists(path):
                    known = db.execute("SELECT id FROM results WHERE path = ?", (stored,))
                    gone = {*known} - {(_bytes(test),) for test in tests_in.get(path, ())}
                    db.executemany("DELETE FROM results WHERE id = ?", gone)
            # Sweeping reads everything, so it waits until the store has grown by half.
            if _rows(db) > 1.5 * db.execute("SELECT rows FROM tidied").fetchone()[0]:
                _sweep(db)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[Connection | None]:
        if not os.path.exists(self.path):
            yield None
            return
        with self._transaction("BEGIN") as db:
            yield db if self._is_set_up(db) else None

    @contextlib.contextmanager
    def _writing(self) -> Iterator[Connection]:
        with self._transaction("BEGIN IMMEDIATE") as db:
            if not self._is_set_up(db):
                for statement in _SCHEMA:
                    db.execute(statement)
            yield db

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            db = connect(self.path, timeout=_SECONDS_TO_WAIT, isolation_level=None)
            with contextlib.closing(db):
                db.execute("PRAGMA synchronous = OFF")
                db.execute(begin)
                yield db
                db.execute("COMMIT")
        except DatabaseError as error:
            if is_damage(error):  # a trace is cheap to make again
                with contextlib.suppress(OSError):
                    os.replace(self.path, self.path + ".damaged")
            raise

    def _is_set_up(self, db: Connection) -> bool:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise NewerFormatError(
                f"{self.path} has format {version}; this SkillForge reads up to {VERSION}"
            )
        return version == VERSION


def is_damage(error: Exception) -> bool:
    """Whether the file is corrupt. Locks, permissions and full disks raise subclasses."""
    return type(error) is DatabaseError


def _insert_parts(db: Connection, batch: Trace) -> None:
    for digest, content in batch.sources.items():
        if not db.execute("SELECT 1 FROM sources WHERE digest = ?", (digest,)).fetchone():
            db.execute("INSERT INTO sources VALUES (?, ?)", (digest, zlib.compress(content, 1)))
    db.executemany(
        "INSERT OR IGNORE INTO spans VALUES (?, ?, ?, ?)",
        [(s.id, _bytes(s.path), s.digest, s.lines) for s in sorted(batch.spans.values())],
    )
    db.executemany(
        "INSERT OR REPLACE INTO shares VALUES (?, ?, ?, ?)",
        [(id, *share) for id, share in batch.shares.items()],
    )


def _ids_in(db: Connection, table: str) -> set[int]:
    return {id for (id,) in db.execute(f"SELECT id FROM {table}")}


def _with_history(
    db: Connection, batch: Trace, digest_now: Callable[[str], str]
) -> Iterator[Result]:
    unchanged: dict[tuple[int, str], bool] = {}

    def same_files(spans: Iterable[int]) -> bool:
        query = "SELECT path, digest FROM spans WHERE id = ?"
        rows = (row for id in spans for row in db.execute(query, (id,)).fetchall())
        files = ((_text(path).removeprefix(READ), digest) for path, digest in rows)
        return all(digest_now(path) == digest for path, digest in files if path[:1] != "<")

    def same_share(id: int, environment: str = "") -> bool:
        if (id, environment) not in unchanged:
            query = "SELECT spans FROM shares WHERE id = ? AND environment = ?"
            row = db.execute(query, (id, environment)).fetchone()
            unchanged[id, environment] = bool(row) and same_files(ids(row[0]))
        return unchanged[id, environment]

    for new in batch.results.values():
        row = db.execute("SELECT * FROM results WHERE id = ?", (_bytes(new.id),)).fetchone()
        old = _result(row) if row else None
        history = (old.history if old else "") + new.history
        # Only a mixed history needs to know whether the code was the same.
        if old and len(set(history)) > 1:
            same_code = (
                "subprocess" not in (old.partial, new.partial)  # nobody knows what that ran
                and same_share(old.run, batch.shares[new.run].environment)
                and all(map(same_share, old.fixtures))
                and same_files(old.spans)
            )
            history = history if same_code else new.history
        yield new._replace(history=history[-_HISTORY:])


def _sweep(db: Connection) -> None:
    recent = "SELECT id FROM shares WHERE environment != '' ORDER BY rowid DESC LIMIT ?"
    shares = {id for (id,) in db.execute(recent, (_RUNS_KEPT,))}
    spans, fixtures = ids(), ids()
    for own, used, run in db.execute("SELECT spans, fixtures, run FROM results"):
        spans.frombytes(own)
        fixtures.frombytes(used)
        shares.add(run)
    _keep_only(db, "shares", {*shares, *fixtures})
    for (shared,) in db.execute("SELECT spans FROM shares"):
        spans.frombytes(shared)
    _keep_only(db, "spans", set(spans))
    db.execute("DELETE FROM sources WHERE digest NOT IN (SELECT digest FROM spans)")
    db.execute("UPDATE tidied SET rows = ?", (_rows(db),))


def _keep_only(db: Connection, table: str, wanted: set[int]) -> None:
    unwanted = [(id,) for id in _ids_in(db, table) - wanted]
    db.executemany(f"DELETE FROM {table} WHERE id = ?", unwanted)


def _rows(db: Connection) -> int:
    query = "SELECT (SELECT count(*) FROM spans) + (SELECT count(*) FROM shares)"
    return int(db.execute(query).fetchone()[0])


def _result(row: tuple[Any, ...]) -> Result:
    id, path, *plain, spans, fixtures, run = row
    return Result._make((_text(id), _text(path), *plain, ids(spans), ids(fixtures), run))


# SQLite refuses text with lone surrogates, which file names and test ids may hold.
def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _text(stored: bytes) -> str:
    return stored.decode("utf-8", "surrogatepass")
