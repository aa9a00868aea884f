"""Undoing a whole fix on today's code, with no model."""

import contextlib
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_skillforge.languages.registry import language_for, language_of
from pytest_skillforge.languages.units import LineEdit
from pytest_skillforge.repo import Tree, changed_entities
from pytest_skillforge.stages.replay.fixes import FixCommit
from pytest_skillforge.stages.replay.merge import Conflict, reverse
from pytest_skillforge.stages.replay.scopes import Change, Scope, TodaysCode, compare
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile

_MOST_SCOPES = 5
_MOST_ADDED_LINES = 60
_MOST_RESTORED_NAMES = 6
_WORD = re.compile(r"\w+")

TOO_LARGE = "too large to be one mistake"
GONE = "their code is gone"
DRIFTED = "later work changed the same lines"


class NotUndone(Exception):
    """Why, in words for the funnel."""


@dataclass(frozen=True)
class Undoing:
    """Today's files with the bug back in."""

    changes: Mapping[str, bytes]
    entities: Sequence[EntityId]  # where the mistake is, without helpers and imports that went too
    is_partial: bool = False  # some of the fix could not be undone
    is_certain: bool = False  # all of it was merged, into code that still has its name


class Undoer:
    def __init__(self, tree: Tree, source_paths: Sequence[str]) -> None:
        self._tree = tree
        self.today = TodaysCode(tree, source_paths)

    def parts_of(self, fix: FixCommit) -> tuple[list[Change], list[EntityId]]:
        """What it changed and what it added. Raises `NotUndone`."""
        changes, added = compare(fix.versions)
        lines = sum(len(change.added_lines) for change in changes)
        if max(len(changes), len(added)) > _MOST_SCOPES or lines > _MOST_ADDED_LINES:
            raise NotUndone(TOO_LARGE)
        return changes, added

    def undo(self, fix: FixCommit) -> Undoing:
        """Raises `NotUndone`."""
        changes, added = self.parts_of(fix)
        edits: dict[Scope, list[LineEdit]] = {}
        is_certain, is_there = True, False
        for change in changes:
            places = self.today.places_of(change.after, change.added_lines)
            is_there |= bool(places)
            place, its = next(_merges(change, places, edits), (None, []))
            is_certain &= place is not None and place.name == change.after.name
            edits |= {place: its} if place else {}
        if changes and not edits:
            raise NotUndone(DRIFTED if is_there else GONE)
        undoing = self.finished(fix, added, edits)
        return replace(undoing, is_partial=len(edits) < len(changes), is_certain=is_certain)

    def finished(
        self,
        fix: FixCommit,
        added: Sequence[EntityId],
        edits: Mapping[Scope, Sequence[LineEdit]],
    ) -> Undoing:
        """The edited files, with the names that the old code needs and none that only the fix did.

        A helper left unused would show an agent the answer. Raises `NotUndone`.
        """
        by_file: dict[str, list[LineEdit]] = defaultdict(list)
        for place, its in edits.items():
            by_file[place.file.path] += its
        files = {path: _edited(self._file(path), its) for path, its in by_file.items()}
        earlier = [old for old, _ in fix.versions]
        for path in files:
            files[path] = _with_names(files[path], self._file(path), earlier)
        known = {word for old in earlier for word in _words_in(old)}
        while removal := next(self._removals(files, added, known), None):
            file, edit = removal
            files[file.path] = _edited(file, [edit])
        changed = {path: it.content for path, it in files.items() if it != self._file(path)}
        if not (entities := changed_entities(self._tree.read, changed)):
            raise NotUndone(GONE)
        edited = [it for it in entities if any(place.holds(it) for place in edits)]
        return Undoing(changed, edited or entities)

    def _removals(
        self, files: Mapping[str, SourceFile], added: Sequence[EntityId], known: Set[str]
    ) -> Iterator[tuple[SourceFile, LineEdit]]:
        """What the code had before the fix, the `known` names, stays whether used or not."""
        names = [(it, name) for it in files.values() for name in sorted(self._unused(it) - known)]
        for entity in added:
            paths = self.today.paths_defining(entity.short_name)
            names += ((files.get(path) or self._file(path), entity.name) for path in paths)
        for file, name in names:
            edit = language_for(file.path).removing(file, name)
            if edit and not self._is_needed(file, name, edit, files):
                yield file, edit

    def _unused(self, file: SourceFile) -> set[str]:
        """The words of which the edits left only one."""
        now = _words_in(file)
        return {word for word in _words_in(self._file(file.path)) - now if now[word] == 1}

    def _is_needed(
        self, file: SourceFile, name: str, removal: LineEdit, files: Mapping[str, SourceFile]
    ) -> bool:
        owner, _, own = name.rpartition(".")
        word = re.compile(rb"(?<!\w)%b(?!\w)" % re.escape(own.encode()))
        rest = (*file.lines[: removal.first - 1], *removal.lines, *file.lines[removal.last :])
        language, removed = language_for(file.path), file.between(removal.first, removal.last)
        has_outer_names = language.idioms.has_outer_names
        if (
            owner and not has_outer_names
        ):  # other classes may have a member of that name, as when this one overrides it
            return bool(re.search(rf"\.{re.escape(own)}\b", "\n".join(rest)))
        if word.search("\n".join(rest).encode(errors="replace")):
            return True
        module = posixpath.splitext(file.path)[0].removesuffix("/__init__").rpartition("/")[2]
        others = {**self._code, **{path: it.content for path, it in files.items()}, file.path: b""}
        # A language that has outer names takes out its unused imports as it splices.
        is_import = (
            not has_outer_names and next(iter(language.statements(removed, 1))).kind == "import"
        )
        return not is_import and any(
            own.encode() in code
            and (has_outer_names or module.encode() in code)
            and word.search(code)
            for code in others.values()
        )

    def _file(self, path: str) -> SourceFile:
        return self.today.files[path]

    @cached_property
    def _code(self) -> Mapping[str, bytes]:
        """Source and tests."""
        idioms = {language_for(path).idioms for path in self.today.files}
        paths = (it for it in self._tree.paths if (its := language_of(it)) and its.idioms in idioms)
        return {path: self._tree.read(path) or b"" for path in paths}


def _words_in(file: SourceFile) -> Counter[str]:
    return Counter(_WORD.findall("\n".join(file.lines)))


def _merges(
    change: Change, places: Sequence[Scope], taken: Collection[Scope]
) -> Iterator[tuple[Scope, list[LineEdit]]]:
    for place in places:
        with contextlib.suppress(Conflict):
            if place not in taken:
                yield place, reverse(change, place)


def _edited(file: SourceFile, edits: Sequence[LineEdit]) -> SourceFile:
    with contextlib.suppress(UnicodeEncodeError):
        edited = SourceFile(file.path, language_for(file.path).splice(file, edits))
        if edited.parses:
            return edited
    raise NotUndone(DRIFTED)


def _with_names(
    file: SourceFile, original: SourceFile, earlier: Sequence[SourceFile]
) -> SourceFile:
    """The file with the imports and definitions that its restored lines had then."""
    language, known = language_for(file.path), None
    for _ in range(_MOST_RESTORED_NAMES):
        missing = language.undefined_names(file)
        known = language.undefined_names(original) if missing and known is None else known
        missing = missing - (known or set())
        if language.idioms.has_outer_names:  # those that were never the file's own need nothing
            missing = {
                it for it in missing if any(language.restoring(file, it, old) for old in earlier)
            }
        if not missing:
            return file
        edits = (language.restoring(file, min(missing), old) for old in earlier)
        if (edit := next(filter(None, edits), None)) is None:
            break
        file = _edited(file, [edit])
    raise NotUndone(DRIFTED)
