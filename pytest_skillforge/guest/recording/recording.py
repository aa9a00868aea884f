"""One process's recording, whatever runs the tests. If it goes wrong, the run goes on unchanged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from os import getpid
from typing import NamedTuple

from .attribution import Attribution, LineContext, SharedContext
from .blind_spots import loaded_modules
from .python_writer import PythonWriter
from .records import Result, ids
from .repository import Repository

_PARTIAL = {
    "subprocess": "started other processes, whose lines are not recorded",
    "displaced": "ran while another tool had taken over tracing",
    "greenlets": "first imported greenlet while running",
}
_MARKS = {"passed": "p", "failed": "f", "error": "f", "crashed": "f"}


class Collected(NamedTuple):
    id: str
    path: str
    position: int


class Ending(NamedTuple):
    outcome: str
    seconds: float
    was_rerun: bool = False

    @property
    def history(self) -> str:
        return "f" * self.was_rerun + _MARKS.get(self.outcome, "")


class Recording:
    """Start it before the suite is imported. Lines belong to the context that was entered last."""

    def __init__(
        self,
        repository: Repository,
        folder: str,
        prepare: Callable[[str], None],
        spare_coverage: str | None = None,
    ) -> None:
        self.repository = repository
        self.notices: list[str] = []
        self.counts: Counter[str] = Counter()
        self.attribution = Attribution(repository, spare_coverage)
        self._writer = PythonWriter(repository, self.attribution, folder, prepare)
        self._process = getpid()
        self._collected = False
        self._imported_before = [filename for filename, _ in loaded_modules()]
        obstacle = self.attribution.engine.start()
        self._active = self._started = not obstacle
        if obstacle:
            self.notices.append(f"not tracing: {obstacle}. `skillforge-synth trace` can.")

    def note(self, conditions: Mapping[str, str], sources: Mapping[str, bytes]) -> None:
        """What the whole run depends on: marks with their digests, and the content behind some."""
        self._writer.note(conditions, sources)

    def end_collection(self, test_paths: Collection[str], settings_file: str = "") -> None:
        """After this, an engine that `slows_all_code` records between `resume` and `pause`."""
        self.safely(self._end_collection, test_paths, settings_file)

    def enter(self, context: LineContext) -> None:
        self.safely(self.attribution.enter, context)

    def leave(self, context: LineContext) -> None:
        self.safely(self.attribution.leave, context)

    def end_shared(self, context: SharedContext) -> None:
        """Leave the context of a set-up that several tests use, after its teardown."""
        self.leave(context)
        self._writer.update(context)

    def record(
        self,
        test: Collected,
        ending: Ending,
        context: LineContext,
        shared: Collection[SharedContext],
    ) -> None:
        """Store a test, once its context is left."""
        if getpid() == self._process:
            self.safely(self._record, test, ending, context, shared)

    def finish(self, whole_files: Mapping[str, Iterable[str]]) -> None:
        """`whole_files` lists every test of some files, so that deleted ones are forgotten."""
        if self._collected and getpid() == self._process:
            self.safely(self._finish, whole_files)

    def close(self) -> None:
        self._active = False
        if self._started:
            self._started = False
            self.attribution.stop()

    def summary(self) -> list[str]:
        lines = list(dict.fromkeys(self.notices))
        if stored := self.counts["stored"]:
            lines.append(f"traced {_tests(stored)}.")
            for reason, explanation in _PARTIAL.items():
                if count := self.counts[reason]:
                    lines.append(f"partly traced: {_tests(count)} {explanation}.")
        return lines

    def safely(self, action: Callable[..., object], *arguments: object) -> None:
        if self._active:
            try:
                action(*arguments)
            except Exception as error:
                self.notices.append(f"the trace was not stored in full: {error}.")
                self._active = False
                self.attribution.engine.stop()

    def _end_collection(self, test_paths: Collection[str], settings_file: str) -> None:
        self.attribution.pause()
        self.attribution.flush()
        self._collected = True
        self.attribution.watch_imports()
        self.attribution.find_caches()
        repository = self.repository
        filenames = [*filter(repository.may_hold, self._imported_before), settings_file]
        self._writer.depend_on(filter(None, map(repository.path_of, filenames)))
        self._writer.depend_on_config_above(test_paths)

    def _record(
        self,
        test: Collected,
        ending: Ending,
        context: LineContext,
        shared: Collection[SharedContext],
    ) -> None:
        result = Result(
            *test,
            ending.outcome,
            ending.seconds,
            ending.history,
            context.partial,
            self._writer.spans_of(context, test.path),
            ids(it.id for it in shared),
            self.attribution.imports.id,
        )
        self.counts[context.partial] += 1
        self._writer.add(result, shared, context.author)
        self.attribution.find_caches()
        self._writer.flush_if_due()

    def _finish(self, whole_files: Mapping[str, Iterable[str]]) -> None:
        self.attribution.flush()
        self._writer.flush()
        self.counts["stored"] = self._writer.stored
        self._writer.tidy(whole_files)
        if reason := self.attribution.engine.slowed_by:
            self.notices.append(f"tracing was slower than usual: {reason}.")
        if installs := self.repository.outdated_installs:
            self.notices.append(
                f"{min(installs)} differs from its source, so tests that ran it are not recorded "
                "as current. Install the project again, or as editable."
            )


def _tests(count: int) -> str:
    return f"{count} test{'' if count == 1 else 's'}"
