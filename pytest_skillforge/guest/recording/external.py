"""Recording for a runner whose tests run in another program, which says what lines they ran."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from .attribution import LineContext, SharedContext
from .conditions import stamp_of
from .plan import Plan
from .recording import Collected, Ending
from .records import FILE, IMPORTED, LISTED, READ, TREE, Result, digest_of, ids
from .repository import Repository
from .writer import Writer


class Ran(NamedTuple):
    """What some code did. Paths are from the root; lines are those of the original source."""

    lines: Mapping[str, Iterable[int]] = {}
    read: Iterable[str] = ()  # data files, also those that were looked for and not found
    listed: Iterable[str] = ()  # folders; the root is ""
    imported: Iterable[str] = ()  # source files that it was the first to load
    partial: str = ""  # "subprocess" where it ran code whose lines are not known


class ExternalRecording:
    """`stamped` are files outside the listing, such as the compiler, that the outcomes rest on."""

    def __init__(
        self, plan: Plan, root: str, extensions: tuple[str, ...], stamped: Iterable[str] = ()
    ) -> None:
        check = plan.check
        self.repository = Repository(root, may_be_edited=check is not None, extensions=extensions)
        self._run = SharedContext()
        stamps = {FILE + it: stamp for it in stamped if (stamp := stamp_of(FILE + it))}
        environment = digest_of(ascii(sorted(stamps.items())).encode())
        self._writer = Writer(self.repository, self._run, plan.store, lambda _: None, environment)
        self._writer.note(stamps, {})
        if check:
            self._writer.note(check.conditions, {check.conditions[TREE]: check.listing.encode()})

    def loaded(self, ran: Ran) -> None:
        """Add what ran outside any test. A change to a file read here outdates every test.

        Name each source file that was loaded or compiled, with line 1 if no other ran: an edit
        to a file with no recorded line is taken to affect no test.
        """
        self._add(self._run, ran)

    def depend_on(self, paths: Iterable[str]) -> None:
        """Any change to these files outdates every test. They need not exist."""
        self._writer.depend_on(paths)

    def share(self, ran: Ran, shared: SharedContext | None = None) -> SharedContext:
        """Set-up that counts for several tests. Pass it back to add its teardown."""
        shared = shared or SharedContext()
        self._add(shared, ran)
        self._writer.update(shared)
        return shared

    def record(
        self, test: Collected, ending: Ending, ran: Ran, shared: Sequence[SharedContext] = ()
    ) -> None:
        context = LineContext()
        self._add(context, ran)
        spans = self._writer.spans_of(context, test.path)
        result = Result(
            *test,
            ending.outcome,
            ending.seconds,
            ending.history,
            context.partial,
            spans,
            ids(it.id for it in shared),
            self._run.id,
        )
        self._writer.add(result, shared, None)
        self._writer.flush_if_due()

    def finish(self, whole_files: Mapping[str, Iterable[str]]) -> None:
        """`whole_files` lists every test of some files, so that deleted ones are forgotten."""
        self._writer.flush()
        self._writer.tidy(whole_files)

    def _add(self, context: LineContext, ran: Ran) -> None:
        # In full, since the writer takes a name that starts with `<` for a mark.
        root = self.repository.root
        lines = {f"{root}/{path}": tuple(sorted({*it})) for path, it in ran.lines.items()}
        marks = [READ + it for it in ran.read] + [LISTED + it for it in ran.listed]
        marks += [f"{IMPORTED}{root}/{it}" for it in ran.imported]
        context.add({**lines, **dict.fromkeys(marks, ())})
        context.partial = context.partial or ran.partial
