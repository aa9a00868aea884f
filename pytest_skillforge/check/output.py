"""A check's result in few words, for an agent that pays for each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from pytest_skillforge.base import SkillForgeError, Store, clipped, excerpt, line_ranges
from pytest_skillforge.base.progress import duration
from pytest_skillforge.check.stage import CheckResult
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.repo import Checkout, source_in
from pytest_skillforge.runners.verdict import Failure, Frame
from skillforge_runtime.base import EntityId
from skillforge_runtime.search import Audience

_BUDGET = 2000  # characters
_MOST_FRAMES = 4
_LONGEST_MESSAGE, _LONGEST_LINE, _LONGEST_LIST, _LONGEST_SKILL = 400, 120, 240, 400
_VALUES = re.compile(r"""\d+|'[^']*'|"[^"]*\"""")


def as_json(result: CheckResult) -> dict[str, object]:
    return {
        "selected": result.selected,
        "failed": [it.test for it in result.failures],
        "total": result.total,
        "postponed": list(result.postponed),
        "uncovered": result.uncovered,
        "failed_before": result.failed_before,
        "reason": result.reason or None,
        "error": result.error or None,
    }


def as_text(result: CheckResult, root: Path, model: str | None) -> str:
    head, tail = [_headline(result)], notes_on_left_out(result)
    if result.error:
        head.append(clipped(result.error, _BUDGET // 2))
    if result.postponed:
        tail.append(note_on_postponed(result))
    if result.failed_before:
        tail.append(f"Already failed before the edit: {_listed(result.failed_before)}")
    if result.uncovered:
        places = [f"{path}:{_ranges(lines)}" for path, lines in result.uncovered.items()]
        tail.append(f"No test ran these changed lines: {_listed(places)}")
    room = _BUDGET - sum(len(it) + 1 for it in (*head, *tail)) - _LONGEST_LINE
    groups = _grouped(it for it in result.failures if it.test not in result.failed_before)
    told: set[EntityId] = set()
    for at, group in enumerate(groups):
        reaches = [it for it in result.reaches.get(group[0].test, ()) if it not in told][:2]
        text = _described(group, reaches, root, model)
        if at and len(text) > room:
            rest = [it.test for left in groups[at:] for it in left]
            head.append(f"\nAlso failed: {_listed(rest, _LONGEST_LINE - 40)}")
            break
        head.append(excerpt(text, max(room, _LONGEST_LINE)) if len(text) > room else text)
        room -= len(head[-1]) + 1
        told.update(reaches)
    return "\n".join([*head, *[""] * bool(groups and tail), *tail])


def notes_on_left_out(result: CheckResult) -> list[str]:
    return [f"Some tests are left out. {excerpt(it, _LONGEST_MESSAGE)}" for it in result.left_out]


def note_on_postponed(result: CheckResult) -> str:
    time = duration(sum(result.postponed.values()))
    return f"Left out by --seconds: {len(result.postponed):,} of the affected tests ({time})."


def _headline(result: CheckResult) -> str:
    why = f" Widened: {excerpt(result.reason, _LONGEST_LIST)}." if result.reason else ""
    if result.passed and not result.selected:
        return f"OK: no change can affect any of the {result.total:,} tests."
    ran = f"ran {result.ran:,} of {result.total:,} tests in {result.seconds:.1f} s"
    if result.passed:
        return f"OK: {ran}.{why}"
    old = len(result.failed_before)
    counts = [f"{len(result.failures) - old:,} new", *[f"{old:,} old"] * bool(old)]
    what = f"{len(result.failures):,} failed" if not old else f"failures: {', '.join(counts)}"
    return f"FAILED: {ran}; {what if result.failures else 'the runner itself failed'}.{why}"


def _grouped(failures: Iterable[Failure]) -> list[list[Failure]]:
    """Alike are those raised at one place, and those of a file that differ only in values."""
    groups: defaultdict[object, list[Failure]] = defaultdict(list)
    for it in failures:
        is_in_test = not it.frames or it.frames[-1].path == it.test.path
        first_line = _VALUES.sub("", it.message.partition("\n")[0])
        groups[it.exception, (it.test.path, first_line) if is_in_test else it.frames[-1]].append(it)
    return list(groups.values())


def _described(
    group: Sequence[Failure], reaches: Sequence[EntityId], root: Path, model: str | None
) -> str:
    failure = group[0]
    lines = ["", excerpt(failure.test, _LONGEST_LIST)]
    frames = list(dict.fromkeys(failure.frames))
    del frames[1 : -(_MOST_FRAMES - 1)]
    lines += [f"  {it.path}:{it.line}: {_code_at(root, it)}" for it in frames]
    message = failure.message.removeprefix(f"{failure.exception}: ")
    error = ": ".join(filter(None, (failure.exception, excerpt(message, _LONGEST_MESSAGE))))
    lines += [f"  {it}" for it in error.splitlines() if it.strip()]
    for entity in reaches:
        lines.append(f"  Reaches the changed {entity}")
        lines += [f"  Note on it: {it}" for it in _notes_on(entity, root, model)]
    if others := [it.test.removeprefix(failure.test.path) for it in group[1:]]:
        lines.append(f"  Failed alike: {_listed(others, _LONGEST_LINE)}")
    return "\n".join(lines)


def _code_at(root: Path, frame: Frame) -> str:
    line = source_in(Checkout(root), frame.path).lines[frame.line - 1 : frame.line]
    return excerpt("".join(line).strip(), _LONGEST_LINE) or f"in {frame.function}"


def _notes_on(entity: EntityId, root: Path, model: str | None) -> list[str]:
    """Fresh or not: an edit that goes against a skill is just what makes it stale."""
    try:
        skills = SkillLibrary(Store.of(root), root).skills()
    except SkillForgeError:
        return []
    own = [it for it in skills if it.entity == entity and Audience(model).is_served_by(it)]
    own.sort(key=lambda it: (not it.pinned, it.kind != "local", not it.verified))
    return [excerpt(" ".join(it.text.split()), _LONGEST_SKILL) for it in own[:2]]


def _listed(items: Sequence[str], limit: int = _LONGEST_LIST) -> str:
    shown = [excerpt(items[0], limit)]
    for item in items[1:]:
        if sum(map(len, shown)) + len(item) > limit:
            break
        shown.append(item)
    more = len(items) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def _ranges(lines: Sequence[int]) -> str:
    return ",".join(str(a) if a == b else f"{a}-{b}" for a, b in line_ranges(lines))
