"""What each statement of a file mentions and defines. It is kept between commands."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pytest_skillforge.languages.analysis.statement_tree import StatementNode

Role = Literal[
    "step",  # in a function
    "function",  # while it keeps its name, only those who call it can notice a change
    "value",
    "type",
    "link",  # an import, or a list of exports
    "effect",  # it runs on loading, and may do anything
]


class Link(NamedTuple):
    """A name that crosses the border of a file."""

    specifier: str  # where it comes from; empty for one of the file's own names
    name: str  # there; `*` for all of them
    bound: str  # here, or as an export; empty where the statement uses it at once
    is_export: bool = False


class Meaning(NamedTuple):
    role: Role
    binds: tuple[str, ...] = ()  # for a method or field, its class
    name: str = ""  # of a function, with whatever tells it from others of that name
    links: tuple[Link, ...] = ()
    writes: tuple[str, ...] = ()  # variables, and `.fields` that are filled when first needed


class Fact(NamedTuple):
    at: int  # its position in the file's list
    end: int  # the position after the last statement inside it
    parent: int  # -1 at the top
    first: int
    last: int
    is_silent: bool
    # `name`, `.member`, `name.member`, `=name` where it is used whole, and `'file` for a string
    words: frozenset[str]
    role: Role
    binds: tuple[str, ...]
    name: str
    links: tuple[Link, ...]
    writes: tuple[str, ...]

    @property
    def lines(self) -> range:
        return range(self.first, self.last + 1)


def facts_in(
    file: StatementNode,
    words_of: Callable[[StatementNode], Iterable[str]],
    meaning_of: Callable[[StatementNode], Meaning],
) -> list[tuple[Any, ...]]:
    """As plain tuples, for `FileStatements`."""
    statements = list(file.with_inner())[1:]
    positions = {id(it): at for at, it in enumerate(statements)}
    parents = [positions.get(id(it.parent), -1) for it in statements]
    ends = [at + 1 for at in range(len(statements))]
    for at, parent in reversed(list(enumerate(parents))):
        if parent >= 0:
            ends[parent] = max(ends[parent], ends[at])
    found = []
    for at, it in enumerate(statements):
        role, binds, name, links, writes = meaning_of(it)
        place = at, ends[at], parents[at], it.lines[0], it.lines[-1], it.is_silent
        plain = tuple(map(tuple, links))
        found.append((*place, frozenset(words_of(it)), role, binds, name, plain, writes))
    return found


def file_word(text: str) -> str:
    """The word for a string, by which a data file that it names is found."""
    return "'" + text.strip("\"'`").rstrip("/").rpartition("/")[2][:100]


class FileStatements:
    def __init__(self, plain: list[tuple[Any, ...]]) -> None:
        self.all = [
            it._replace(links=tuple(map(Link._make, it.links))) if it.links else it
            for it in map(Fact._make, plain)
        ]

    def at(self, lines: range) -> list[Fact]:
        """The statements with just these lines."""
        return [it for it in self._by_line.get(lines.start, ()) if it.last == lines.stop - 1]

    def starting(self, line: int) -> list[Fact]:
        return self._by_line.get(line, [])

    def mentioning(self, *words: str) -> list[Fact]:
        return [it for word in words for it in self._by_word.get(word, ())]

    def inside(self, fact: Fact) -> list[Fact]:
        return self.all[fact.at + 1 : fact.end]

    def around(self, fact: Fact) -> Iterator[Fact]:
        """Itself, and then outwards."""
        yield fact
        while fact.parent >= 0:
            yield (fact := self.all[fact.parent])

    def owner(self, fact: Fact) -> Fact:
        """The function, method or other declaration that a step is in."""
        return next((it for it in self.around(fact) if it.role != "step"), fact)

    @cached_property
    def links(self) -> list[tuple[Fact, Link]]:
        return [(it, link) for it in self.all for link in it.links]

    @cached_property
    def variables(self) -> set[str]:
        return {name for it in self.all if it.role in ("value", "effect") for name in it.binds}

    @cached_property
    def _by_line(self) -> dict[int, list[Fact]]:
        found = defaultdict(list)
        for it in self.all:
            found[it.first].append(it)
        return found

    @cached_property
    def _by_word(self) -> dict[str, list[Fact]]:
        found = defaultdict(list)
        for it in self.all:
            for word in it.words:
                found[word].append(it)
        return found
