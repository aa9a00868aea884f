"""Deciding whose lines they are: the test's, a wide fixture's, or an import's."""

from __future__ import annotations

from collections.abc import Callable

from .blind_spots import Caches, Children, loaded_modules, watch_imports
from .engines import choose_engine
from .hits import Lines, include
from .left_files import Author
from .reads import Reads
from .records import IMPORTED, random_id
from .repository import Repository


class LineContext:
    """The lines of one test, fixture or run, like a context of coverage.py."""

    def __init__(self) -> None:
        self.lines: Lines = {}
        self.partial = ""
        self.author: Author | None = Author()

    def add(self, lines: Lines) -> None:
        if not self.lines:
            self.lines = lines
            return
        for filename, numbers in lines.items():
            include(self.lines, filename, numbers)


class SharedContext(LineContext):
    def __init__(self) -> None:
        super().__init__()
        self.author = None  # its users have its lines already
        self.id = random_id()
        self.asked_for: set[SharedContext] = set()  # by a fixture, while it was set up


class Attribution:
    """A stack of contexts. Lines go to the topmost, whichever thread ran them."""

    def __init__(self, repository: Repository, spare_coverage: str | None) -> None:
        # Once tests run, only a file's name can be looked at. What is loaded now can be settled.
        loaded = filter(repository.may_hold, dict(loaded_modules()))
        others = {filename for filename in loaded if not repository.path_of(filename)}
        self.engine = choose_engine(
            lambda filename: filename not in others and repository.may_hold(filename),
            spare_coverage,
        )
        self.imports = SharedContext()
        self._stack: list[LineContext] = [self.imports]
        self._children = Children()
        self._caches = Caches()
        self.reads = Reads(repository)
        self._stop_watching: Callable[[], None] = lambda: None

    def watch_imports(self) -> None:
        """From here on, lines that run during an import go to `imports`."""
        self._stop_watching = watch_imports(self._before_import, self._after_import)

    def enter(self, context: LineContext) -> None:
        self.flush()
        self._stack.append(context)
        self.reads.left.current = context.author

    def leave(self, context: LineContext) -> None:
        if context in self._stack[1:]:
            self.flush()
            del self._stack[self._stack.index(context, 1) :]
            self.reads.left.current = self._stack[-1].author

    def pause(self) -> None:
        if reason := self.engine.pause():
            self._stack[-1].partial = reason

    def flush(self) -> None:
        context, lines = self._stack[-1], self.engine.drain()
        self._caches.credit(lines)
        context.add(lines)
        context.add(self.reads.drain())
        if not self.engine.slows_all_code:  # nothing else pauses it, and `pause` reports gaps
            self.pause()
        if self._children.were_busy():
            context.partial = context.partial or "subprocess"

    def find_caches(self) -> None:
        self._caches.discover(self.imports.lines)

    def stop(self) -> None:
        self._stop_watching()
        self.reads.stop()
        self.flush()
        self.engine.stop()

    # These two run inside the suite's own code, so they touch nothing that it could have replaced.
    def _before_import(self) -> None:
        self._stack[-1].add(self.engine.drain())
        self._stack[-1].add(self.reads.drain())

    def _after_import(self) -> None:
        lines = self.engine.drain()
        self._stack[-1].add({IMPORTED + filename: () for filename in lines})
        self.imports.add(lines)
        self.imports.add(self.reads.drain())
