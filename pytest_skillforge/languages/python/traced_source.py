"""Looking up names in the Python code that a trace ran. They are matched by spelling."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from pytest_skillforge.languages.impact import TracedCode
from pytest_skillforge.languages.python.mentions import Defined, Mention, mentions_in, module_of

Found = tuple[str, Mention]


class TracedSource:
    def __init__(self, code: TracedCode) -> None:
        self.code = code
        self._file = cache(self._read)

    def statements(self, path: str, *, new: bool = False) -> list[Mention]:
        return self._file(path, new)[0]

    def defined(self, path: str, *, new: bool = False) -> list[Defined]:
        return self._file(path, new)[1]

    def within(self, path: str, lines: Sequence[int], *, new: bool = False) -> list[Mention]:
        found = self.statements(path, new=new) if lines else []
        return [it for it in found if it.first <= lines[-1] and lines[0] <= it.last]

    def mentioning(self, text: str, words: set[str]) -> Iterator[Found]:
        """Only files that hold `text` are looked at."""
        for path in self.code.paths_with(text):
            yield from (
                (path, it) for it in self.statements(path) if not words.isdisjoint(it.words)
            )

    def definitions(self, keyword: str, name: str) -> Iterator[tuple[str, Defined]]:
        for path in self.code.paths_with(f"{keyword} {name}"):
            yield from ((path, it) for it in self.defined(path) if it.scope[-1] == name)

    def uses(self, home: str, name: str, *, is_defined: bool) -> Iterator[Found]:
        """Of a top-level name. One that `home` defines also counts as any attribute or string."""
        waiting, seen = [(home, name, is_defined)], {(home, name)}
        for home, name, is_defined in waiting:
            stem, loose = stem_of(home), {f"'{name}", f".{name}"} if is_defined else set()
            for path in dict.fromkeys(
                [*self.code.paths_with(name), *self.code.paths_with("import *")]
            ):
                exact = {f"{stem}.{name}", name if path == home else ""}
                for it in self.statements(path):
                    is_loose = not loose.isdisjoint(it.words) and f"self.{name}" not in it.words
                    if (is_loose or not exact.isdisjoint(it.words)) and "__all__" not in it.binds:
                        yield path, it
                    for origin, imported, bound in it.imports:
                        if imported in (name, "*") and f".{origin}".endswith(f".{stem}"):
                            alias = name if imported == "*" else bound
                            if not it.at_import:
                                yield path, it
                            if (path, alias) not in seen:
                                seen.add((path, alias))
                                waiting.append((path, alias, is_defined and alias != name))

    def _read(self, path: str, new: bool) -> tuple[list[Mention], list[Defined]]:
        rows = self.code.derived(path, mentions_in, new=new)
        if rows is None:  # in syntax newer than ours: one statement that may do anything
            words = self.code.derived(path, _every_word, new=new)
            return [Mention(1, 1, 1, words, (), 0, True, (), (), True, ())], []
        return [*map(Mention._make, rows[0])], [*map(Defined._make, rows[1])]


def stem_of(path: str) -> str:
    return module_of(path).rpartition(".")[2]


def _every_word(path: str, content: bytes) -> frozenset[str]:
    words = set(re.findall(r"\w+", content.decode(errors="replace")))
    return frozenset(mark + word for word in words for mark in ("", ".", "'"))
