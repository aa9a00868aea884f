"""What a trace consists of."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

ABSENT = ""  # the digest of a file that does not exist
UNKNOWN = "?"  # the digest of a file that may not hold the code that ran; matches no content
# The files through which `skillforge-synth trace` and its plugin talk.
PLAN = "plan.json"
COLLECTION = "collection.json"
RUNNING = "running-"  # one a process: the position of the test under way, and how many ended
TAKEN = "taken-"  # one a test file, made by the process that runs it
CONNECTED = "connected"  # the tests use a service, so one process must run the rest
STOP = "stop"  # time is up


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


def digest_of(content: bytes | None) -> str:
    return ABSENT if content is None else blake2b(content, digest_size=10).hexdigest()


def make_span(path: str, digest: str, lines: Iterable[int] = ()) -> Span:
    numbers = array("I", sorted(lines))
    key = f"{path}\0{digest}\0".encode("utf-8", "surrogatepass") + numbers.tobytes()
    id = int.from_bytes(blake2b(key, digest_size=8).digest(), "big", signed=True)
    return Span(id, path, digest, numbers)


def ids(values: Iterable[int] | bytes = ()) -> array[int]:
    return array("q", values)
