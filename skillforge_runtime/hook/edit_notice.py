"""After an edit: how many tests it reaches, and how to run them. Read from the trace itself."""

import os
import shlex
import shutil
import sqlite3
import sys
import zlib
from array import array
from collections.abc import Iterable, Sequence
from contextlib import closing

from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.base.paths import store_holding
from skillforge_runtime.hook.conversation import TRACE
from skillforge_runtime.syntax import syntax_of
from skillforge_runtime.touches.entities import Outliner, entities_touched
from skillforge_runtime.touches.touch import Touch

_TRACE_FORMAT = 1
_COMMAND = "skillforge-synth"
_SECONDS = 20  # of tests: hosts stop a command after a minute or two, and its output is lost


def edit_notice(
    root: str,
    store: str,
    touches: Sequence[Touch],
    model: str | None,
    outline: Outliner | None,
    cwd: str,
) -> str:
    """One line, or nothing where no test ran or read these files. `model` has learned skills."""
    trace = os.path.join(store_holding(TRACE, root, store) or store, TRACE)
    with closing(sqlite3.connect(trace, timeout=1)) as db:
        if db.execute("PRAGMA user_version").fetchone()[0] != _TRACE_FORMAT:
            return ""
        found = [it for touch in touches if (it := _reached(db, root, touch, outline))]
        if not found:
            return ""
        count = _count(db, {id for _, spans in found for id in spans})
        arguments = _arguments(db)
        is_long = db.execute("SELECT total(seconds) FROM results").fetchone()[0] > _SECONDS
    places = [name for names, _ in found for name in names]
    place = places[0] if len(places) == 1 else "the edited code"
    flags = f" --seconds {_SECONDS}" if is_long else ""
    flags += f" --model {shlex.quote(model)}" if model else ""
    command = f"{_executable(cwd)} check{flags} {arguments}".rstrip()
    reach = (
        "No traced test reaches"
        if not count
        else "1 test reaches"
        if count == 1
        else f"{count:,} tests reach"
    )
    return f"\n\n{reach} {place} (from SkillForge). `{command}` runs what an edit can affect."


def _reached(
    db: sqlite3.Connection, root: str, touch: Touch, outline: Outliner | None
) -> tuple[list[str], set[int]] | None:
    """The edited functions as they were traced, or else the file, with the spans in them."""
    path, stored = touch.path, touch.path.encode(errors="surrogatepass")
    query = "SELECT id, digest, lines FROM spans WHERE path IN (?, ?)"
    spans = db.execute(query, (stored, b"<read>" + stored)).fetchall()
    if not spans or all(not lines and not digest for _, digest, lines in spans):
        return None
    touched = entities_touched(root, touch, outline)[:-1] if touch.spans else []
    innermost = [it for it in touched if not any(it in other.lineage[1:] for other in touched)]
    bodies: dict[str, set[int]] = {}
    named: set[EntityId] = set()
    for digest in {digest for _, digest, lines in spans if lines and innermost}:
        row = db.execute("SELECT content FROM sources WHERE digest = ?", (digest,)).fetchone()
        content = zlib.decompress(row[0]) if row else b""
        for it in syntax_of(path).entities(path, content) or ():
            if it.kind == "function" and it.id in innermost:
                named.add(it.id)
                bodies.setdefault(digest, set()).update(range(it.body_first, it.last + 1))
    if not innermost or len(named) < len(innermost):
        return [path], {id for id, _, _ in spans}
    inside = {
        id for id, it, lines in spans if not bodies.get(it, set()).isdisjoint(array("I", lines))
    }
    return [*innermost], inside


def _count(db: sqlite3.Connection, spans: set[int]) -> int:
    def any_of(wanted: set[int], packed: bytes) -> bool:
        return not wanted.isdisjoint(array("q", packed))

    shares = db.execute("SELECT id, spans FROM shares WHERE environment = ''")
    fixtures = {id for id, packed in shares if any_of(spans, packed)}
    results = db.execute("SELECT spans, fixtures FROM results")
    return sum(any_of(spans, own) or any_of(fixtures, used) for own, used in results)


def _arguments(db: sqlite3.Connection) -> str:
    """Those with which most tests were traced."""
    by_id = dict(db.execute("SELECT id, digest FROM spans WHERE path = ?", (b"<check>",)))
    query = "SELECT shares.spans FROM results JOIN shares ON run = shares.id GROUP BY run"
    query += " ORDER BY count(*) DESC"
    ids: Iterable[int] = (id for (packed,) in db.execute(query) for id in array("q", packed))
    return next((str(by_id[id]) for id in ids if id in by_id), "") if by_id else ""


def _executable(cwd: str) -> str:
    """By its name where the agent's shell will find it, else the one beside this interpreter."""
    beside = os.path.join(os.path.dirname(sys.executable), _COMMAND)
    folders = os.get_exec_path()
    while folders and folders[-1].endswith("/.venv/bin"):  # added by the hook's own command
        folders.pop()
    if shutil.which(_COMMAND, path=os.pathsep.join(folders)) or not os.path.exists(beside):
        return _COMMAND
    return shlex.quote(beside.removeprefix(os.path.join(cwd, "")))
