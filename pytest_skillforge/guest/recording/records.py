"""What a trace consists of."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import blake2b
from os import urandom
from typing import NamedTuple, TypeVar

T = TypeVar("T")

ABSENT = ""  # the digest of a file that does not exist
UNKNOWN = "?"  # the digest of a file that may not hold the code that ran; matches no content
# The files through which `skillforge-synth trace` and its plugin talk.
PLAN = "plan.json"
COLLECTION = "collection.json"
RUNNING = "running-"  # one a process: the position of the test under way, and how many ended
TAKEN = "taken-"  # one a test file, made by the process that runs it
CONNECTED = "connected"  # the tests use a service, so one process must run the rest
STOP = "stop"  # time is up
ENDINGS = "endings-"  # one a process: a JSON object a line, for each test that ended
NO_TESTS = 5  # the exit code of a run that selected none, as pytest has it
# A span whose path starts with one of these marks stands for something other than lines that ran.
READ = "<read>"  # and a data file
LISTED = "<listed>"  # and a folder
IMPORTED = "<imported>"  # and a file that this test was the first to import
SPAWNED = "<spawned>"  # it started a process that may run or read the repository's files
FOREIGN = "<foreign>"  # it started, or tried to start, one that cannot
# Of a whole run:
READER = "<reader>"  # a data file, a zero byte, and the file whose lines first read it
WRITTEN = "<written>"  # and a file that the suite wrote
FILE = "<file>"  # and a module outside the repository
INSTALLED = "<installed>"  # and a folder of packages
TREE = "<tree>"  # its source lists the digest of every file
COMMAND = "<command>"
CHECK = "<check>"  # its digest is the command that checks an edit
# As a share's `partial`: no fixture, but an earlier test that left a file which these tests read.
LEFT = "<left>"


class Span(NamedTuple):
    """Lines of one version of one file. With no lines, a dependency on the file as a whole."""

    id: int  # a hash of the rest, so that writers agree without asking each other
    path: str
    digest: str
    lines: array[int]


class Share(NamedTuple):
    """Spans that count for many tests: a wide fixture's, or what a whole run imported."""

    spans: array[int]
    partial: str = ""
    environment: str = ""  # set for runs only; outcomes are compared within one environment


class Result(NamedTuple):
    """The latest run of one test."""

    id: str
    path: str
    position: int  # in its run's collection, before any shuffling
    outcome: str
    seconds: float
    history: str  # a `p` or an `f` for each recent run of the same code, oldest first
    partial: str  # why lines may be missing
    spans: array[int]
    fixtures: array[int]
    run: int


class Trace:
    """All that is stored, or a batch to add to it."""

    def __init__(self) -> None:
        self.results: dict[str, Result] = {}
        self.shares: dict[int, Share] = {}
        self.spans: dict[int, Span] = {}
        self.sources: dict[str, bytes] = {}  # by digest

    def update(self, more: Trace) -> None:
        self.results.update(more.results)
        self.shares.update(more.shares)
        self.spans.update(more.spans)
        self.sources.update(more.sources)

    def fixtures_of(self, result: Result) -> list[int]:
        """The shares whose lines count as the test's own."""
        return [id for id in result.fixtures if self.shares[id].partial != LEFT]


class CheckPlan(NamedTuple):
    """What `check` adds to a plan. The run is in the checkout, and writes to the store itself."""

    store: str
    conditions: Mapping[str, str]
    listing: str
    files: Sequence[str] | None  # no others need collecting
    known_files: Sequence[str]  # these held tests last time
    has_arguments: bool
    ranks: Mapping[str, int]  # by test
    costs: Mapping[str, float]  # by file
    only_lists: bool = False
    stops_first: bool = False
    is_for_a_person: bool = False  # who reads the runner's own report


def in_order(
    tests: Iterable[T],
    names: Callable[[T], Sequence[str]],
    ranks: Mapping[str, int],
    costs: Mapping[str, float],
) -> list[T]:
    """Likeliest failures first, with each file's tests together. `names` gives id and path."""
    if not ranks:
        return list(tests)
    by_file: dict[str, list[tuple[int, T]]] = {}
    for test in tests:
        id, path = names(test)[:2]
        by_file.setdefault(path, []).append((ranks.get(id, 1), test))
    paths = sorted(by_file, key=lambda it: (min(rank for rank, _ in by_file[it]), costs.get(it, 0)))
    return [test for path in paths for _, test in sorted(by_file[path], key=lambda it: it[0])]


def digest_of(content: bytes | None) -> str:
    return ABSENT if content is None else blake2b(content, digest_size=10).hexdigest()


def make_span(path: str, digest: str, lines: Iterable[int] = ()) -> Span:
    numbers = array("I", sorted(lines))
    key = f"{path}\0{digest}\0".encode("utf-8", "surrogatepass") + numbers.tobytes()
    return Span(id_of(key), path, digest, numbers)


def id_of(key: bytes) -> int:
    return int.from_bytes(blake2b(key, digest_size=8).digest(), "big", signed=True)


def random_id() -> int:
    return int.from_bytes(urandom(8), "big", signed=True)


def ids(values: Iterable[int] | bytes = ()) -> array[int]:
    return array("q", values)
