"""Which test left each file, so that a later test that reads it depends on that test's code."""

from __future__ import annotations

from collections.abc import Iterable

from .records import Span, random_id

# A file that every test rewrites would make the chains grow with the square of the suite.
_KEPT_AT_EACH_END = 50


class Author:
    """One test, as a writer and reader of files."""

    def __init__(self) -> None:
        self.has_written = False
        self.sources: dict[Author, None] = {}  # the tests whose files it read
        # Filled in once it has ended, if it wrote any.
        self.id = 0
        self.chain: list[Author] = []
        self.spans: list[Span] = []

    def ancestors(self) -> list[Author]:
        """Its sources, and theirs."""
        found = list(dict.fromkeys(it for source in self.sources for it in source.chain))
        del found[_KEPT_AT_EACH_END:-_KEPT_AT_EACH_END]
        return found

    def end(self, ancestors: Iterable[Author], spans: list[Span]) -> None:
        self.id = random_id()
        self.chain, self.spans, self.sources = [*ancestors, self], spans, {}


class LeftFiles:
    def __init__(self) -> None:
        self.current: Author | None = None  # None in a shared fixture, or between tests
        self._authors: dict[str, Author | None] = {}

    def wrote(self, name: str) -> None:
        self._authors[name] = self.current
        if self.current:
            self.current.has_written = True

    def is_anothers(self, name: str) -> bool:
        """Whether reading it would tell anything new."""
        author, reader = self._authors.get(name), self.current
        return bool(author and reader and author is not reader and author not in reader.sources)

    def read(self, name: str) -> None:
        if self.current and (author := self._authors[name]):
            self.current.sources[author] = None
