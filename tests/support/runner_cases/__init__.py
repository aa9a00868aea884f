"""Sample projects for the runners' contract suite. Each module here has `SAMPLES`, by name."""

from collections.abc import Callable
from dataclasses import dataclass

from skillforge_runtime.base.ids import TestId


@dataclass(frozen=True)
class Sample:
    """A source file with `double` and `half`, a test of each, and a test that is skipped."""

    runner: Callable
    files: dict[str, str]
    source: str
    config: str
    double: TestId
    half: TestId
    skipped: TestId
    body: str  # of `double`: one line, found nowhere else in the source file
    assertion: str  # in the test of `double` only
    # What may stand in place of `body`:
    wrong: str
    endless: str
    crashing: str
    unparsable: str
    tampering: str
    injected: str  # a new file that could alter the runner
    matches_nothing: tuple[str, ...]  # arguments
    not_loaded: str = "collection error"  # the reason of a verdict on `unparsable`
    is_slow: bool = False
    prepare: Callable = lambda root: None  # completes the written project, or skips
