"""What an edit can affect: the questions put to a language, and its answers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeVar

T = TypeVar("T")


class CodeDiff(NamedTuple):
    """Two versions of one file, without comments and layout."""

    moved: Mapping[int, Sequence[int]]  # where each line of an unchanged statement is now
    removed: Sequence[range]  # old statements that are gone or altered
    added: Sequence[tuple[range, range]]  # new statements, with old lines that ran in their place
    documented: Sequence[int]  # old definitions whose documentation changed, by first line
    statements: Sequence[range]  # each new statement that can run, for a report of coverage

    @property
    def is_cosmetic(self) -> bool:
        return not (self.removed or self.added or self.documented)


class Edit(NamedTuple):
    path: str
    old: bytes | None
    new: bytes | None
    comparison: CodeDiff


class Place(NamedTuple):
    path: str
    lines: Sequence[int]


@dataclass
class Impact:
    """In the lines of the old versions. A test is affected if it ran one of them."""

    lines: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    # Lines that read a kept value, by the places that spare a test that also ran one of them.
    reused: defaultdict[tuple[Place, ...], list[Place]] = field(
        default_factory=lambda: defaultdict(list)
    )
    reloaded: set[str] = field(default_factory=set)  # files that do something else as they load
    test_files: set[str] = field(default_factory=set)  # all their tests are affected
    everything: str = ""  # why any test may be affected


class TracedCode(Protocol):
    """The code as it was when it was traced."""

    def paths_with(self, text: str) -> Sequence[str]:
        """The files that ran and hold this text."""

    def derived(self, path: str, derive: Callable[[str, bytes], T], *, new: bool = False) -> T:
        """`derive` of a file, kept between commands. It must return plain tuples and sets."""

    def has_module(self, name: str) -> bool:
        """Whether a file or folder that ran has this name."""

    def ran_at_import(self, path: str, lines: Iterable[int]) -> bool: ...

    def is_test_file(self, path: str) -> bool: ...

    def is_config(self, path: str) -> bool: ...

    def is_loaded_by_a_test(self, path: str) -> bool:
        """Whether it is in a test folder, and was first imported while a test ran."""

    def ran_once(self, path: str, line: int) -> bool:
        """Whether the line seems to run only once in each process."""

    def run_by_affected_tests(self, impact: Impact) -> tuple[int, Callable[[str], set[int]]]:
        """How many tests are affected so far, and for each file the lines that they ran."""
