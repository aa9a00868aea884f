"""Values that one test works out and a later test only reads: caches, and lazy fields."""

from collections import deque
from functools import cache

from pytest_skillforge.languages.analysis.facts import Fact
from pytest_skillforge.languages.analysis.spread import NameSpread
from pytest_skillforge.languages.impact import Place

# Calls are matched by name, so each step up joins code that never meets.
_MOST_CALLS_UP = 4


def follow_kept_values(spread: NameSpread) -> None:
    """From the altered statements up through the calls that the affected tests made."""
    code, impact = spread.code, spread.impact
    ran = cache(code.run_by_affected_tests(impact)[1])
    waiting = deque((path, spread.old(path).owner(it), 0) for path, it in spread.altered)
    seen = set()
    while waiting:
        path, owner, depth = waiting.popleft()
        if (path, owner.at) in seen or code.is_test_file(path):
            continue
        seen.add((path, owner.at))
        file = spread.old(path)
        for step in file.inside(owner):
            if depth and step.first not in ran(path):
                continue
            for name in step.writes:
                if name[:1] == "." or name in file.variables:
                    reads = [it.first for it in file.mentioning(name) if it.role == "step"]
                    # A test that filled it itself ran whatever the value is made from.
                    impact.reused[Place(path, (step.first,)),].append(Place(path, reads))
        for name in _names_of(owner) if depth < _MOST_CALLS_UP else ():
            for other in code.paths_with(name):
                its = spread.old(other)
                for call in its.mentioning(name, f".{name}"):
                    if call.role == "step" and call.first in ran(other):
                        waiting.append((other, its.owner(call), depth + 1))


def _names_of(owner: Fact) -> list[str]:
    names = [owner.name.rpartition(".")[2]] if owner.name else owner.binds
    return [it.lstrip(">") for it in names]
