"""The parts of the code that a fix changed, and where each of them is today."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby

from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.languages.statements import LogicalLine
from pytest_skillforge.repo import Tree
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile

_LAYOUT = re.compile(r"""[\s'",]""")
_SHORTEST_TELLING_LINE = 14
_MOST_PLACES_OF_A_TELLING_LINE = 4
_MOST_PLACES_TRIED = 3


@dataclass(frozen=True)
class Scope:
    """A function with all that is inside it, or the lines of a class or file outside functions."""

    file: SourceFile
    name: str
    is_function: bool
    numbers: tuple[int, ...]  # of its lines

    @property
    def entity(self) -> EntityId:
        return EntityId.of(self.file.path, self.name)

    def holds(self, entity: EntityId) -> bool:
        return entity.is_within(self.entity) if self.is_function else entity == self.entity

    @cached_property
    def lines(self) -> list[str]:
        return [self.file.lines[number - 1] for number in self.numbers]

    @cached_property
    def statements(self) -> list[LogicalLine]:
        language, found = language_for(self.file.path), list[LogicalLine]()
        for _, run in groupby(enumerate(self.numbers), lambda pair: pair[1] - pair[0]):
            numbers = [number for _, number in run]
            found += language.statements(self.file.between(numbers[0], numbers[-1]), numbers[0])
        return found

    @cached_property
    def code(self) -> list[LogicalLine]:
        """Its statements without remarks, and without the file's imports."""
        code = (it for it in self.statements if not it.is_remark)
        return [it for it in code if self.is_function or it.kind != "import"]


@dataclass(frozen=True)
class Change:
    """One scope before and after a fix."""

    before: Scope
    after: Scope

    @cached_property
    def added_lines(self) -> set[str]:
        return set(map(str.strip, self.after.lines)) - {*map(str.strip, self.before.lines), ""}


def scopes_of(file: SourceFile) -> dict[str, Scope]:
    owners, functions = [""] * len(file.lines), set[str]()
    entities = file.entities if file.parses else file.syntax.guess_entities(file.path, file.content)
    language = language_for(file.path)
    comments_above = {
        last + 1: first
        for first, last in language.documentation(file)
        if language.idioms.comment_line.match(file.lines[first - 1])
    }
    for entity in entities:
        if owners[entity.first - 1] not in functions:
            first, last = (
                comments_above.get(entity.first, entity.first),
                min(entity.last, len(owners)),
            )
            owners[first - 1 : last] = [entity.id.name] * (last - first + 1)
            if entity.kind == "function":
                functions.add(entity.id.name)
    numbers = defaultdict(list)
    for number, owner in enumerate(owners, start=1):
        numbers[owner].append(number)
    return {name: Scope(file, name, name in functions, tuple(its)) for name, its in numbers.items()}


def compare(
    versions: Iterable[tuple[SourceFile, SourceFile]],
) -> tuple[list[Change], list[EntityId]]:
    """The scopes whose code a fix changed, and the definitions and constants that it added."""
    changes, added = [], []
    for old, new in versions:
        earlier = scopes_of(old)
        for name, after in scopes_of(new).items():
            if (before := earlier.get(name)) is None:
                added += [after.entity] if name else []
            elif before.lines != after.lines:
                constants = {it.defines for it in after.code} - {it.defines for it in before.code}
                constants = set() if after.is_function else constants - {""}
                added += (EntityId.of(new.path, f"{name}.{it}".lstrip(".")) for it in constants)
                kept = [it for it in after.code if it.defines not in constants]
                if _shape(before.code) != _shape(kept):
                    changes.append(Change(before, after))
    return changes, sorted(added)


def _shape(code: Iterable[LogicalLine]) -> list[tuple[str, tuple[str, ...]]]:
    return [(it.indent, it.words) for it in code]


class TodaysCode:
    """Finds a scope of the past by its name or, after a move or a rename, by its lines."""

    def __init__(self, tree: Tree, paths: Sequence[str]) -> None:
        self.files = {path: SourceFile(path, tree.read(path) or b"") for path in paths}
        self.scopes = cache(self._scopes)

    def places_of(self, scope: Scope, weighty: Iterable[str] = ()) -> list[Scope]:
        """The likeliest first. `weighty` are the lines that matter most."""
        votes = Counter[tuple[str, str]]()
        lines = {*map(_squeezed, scope.lines)}, {*map(_squeezed, weighty)}
        for line in sorted(lines[0]) + 3 * sorted(lines[1]):
            if len(places := self._lines.get(line, ())) <= _MOST_PLACES_OF_A_TELLING_LINE:
                votes.update(dict.fromkeys(self._owners(places), 1))
        found = [self.scopes(path)[name] for (path, name), n in votes.most_common() if n > 1]
        if (same := self.scopes(scope.file.path).get(scope.name)) is not None:
            found.insert(0, same)
        elif len(namesakes := self._named(scope.entity)) == 1:
            found += namesakes
        found = [it for it in dict.fromkeys(found) if it.is_function == scope.is_function]
        return found[:_MOST_PLACES_TRIED]

    def paths_defining(self, name: str) -> list[str]:
        """The files that may define a short name."""
        return [path for path, file in self.files.items() if name.encode() in file.content]

    def _named(self, entity: EntityId) -> list[Scope]:
        paths = self.paths_defining(entity.top_name) if entity.name else ()
        return [scope for path in paths if (scope := self.scopes(path).get(entity.name))]

    def _scopes(self, path: str) -> Mapping[str, Scope]:
        file = self.files.get(path)
        return scopes_of(file) if file and file.parses else {}

    def _owners(self, places: Iterable[tuple[str, int]]) -> Iterator[tuple[str, str]]:
        for path, number in places:
            yield from (
                (path, it.name) for it in self.scopes(path).values() if number in it.numbers
            )

    @cached_property
    def _lines(self) -> Mapping[str, list[tuple[str, int]]]:
        places = defaultdict(list)
        for path, file in self.files.items():
            for number, line in enumerate(map(_squeezed, file.lines), start=1):
                if len(line) >= _SHORTEST_TELLING_LINE:
                    places[line].append((path, number))
        return places


def _squeezed(line: str) -> str:
    return _LAYOUT.sub("", line)
