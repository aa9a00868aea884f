"""A three-way merge by statements: what a fix did to one scope, taken out of today's version."""

from collections.abc import Iterator, Sequence, Set
from difflib import SequenceMatcher
from itertools import groupby

from pytest_skillforge.languages.statements import LogicalLine
from pytest_skillforge.languages.units import LineEdit
from pytest_skillforge.stages.replay.alignment import aligned, renamed, renames, with_edit
from pytest_skillforge.stages.replay.scopes import Change, Scope


class Conflict(Exception):
    """Later work changed what the fix wrote."""


def reverse(change: Change, today: Scope) -> list[LineEdit]:
    """The edits that undo the change. Raises `Conflict`."""
    edits = list(_Merge(change, today).edits())
    if not edits:
        raise Conflict
    return tidied(change, today, edits)


def tidied(change: Change, today: Scope, edits: Sequence[LineEdit]) -> list[LineEdit]:
    """The edits, with more that take out remarks on the fix, and blank lines left in a row."""
    lines = today.file.lines
    edited = {number for edit in edits for number in range(edit.first, edit.last + 1)}
    remarks = set(_remarks_on(change, today, edited)) - edited
    gone = remarks.union(*(range(it.first, it.last + 1) for it in edits if not it.lines))
    inserted = {edit.first for edit in edits if edit.last < edit.first}
    for number in today.numbers:
        if number - 1 in gone and number not in edited and not lines[number - 1].strip():
            above = next((at for at in range(number - 1, 0, -1) if at not in gone), 1)
            is_open = inserted.isdisjoint(range(above + 1, number + 1))
            if is_open and not lines[above - 1].strip():
                gone.add(number)
    return [*edits, *(LineEdit(number, number, ()) for number in sorted(gone - edited))]


def _remarks_on(change: Change, today: Scope, edited: Set[int]) -> Iterator[int]:
    """The lines of the remarks that the fix wrote, and of later comments on its statements."""
    earlier = set(map(str.strip, change.before.lines))
    for kind, group in groupby(today.statements, lambda it: it.kind):
        run = list(group)
        numbers = range(run[0].first, run[-1].last + 1)
        text = {number: today.file.lines[number - 1].strip() for number in numbers}
        if kind == "documentation":  # its first and last lines hold the quotes
            inside = (number for it in run for number in range(it.first + 1, it.last))
            yield from (number for number in inside if text[number] in change.added_lines)
        elif kind == "comment" and (
            numbers.stop in edited or change.added_lines & {*text.values()}
        ):
            yield from (number for number in numbers if text[number] not in ("", *earlier))


class _Merge:
    def __init__(self, change: Change, today: Scope) -> None:
        self._before, self._after, self._today = change.before.code, change.after.code, today.code
        if not today.is_function:  # a new constant goes once nothing uses it
            known = {"", *(it.defines for it in self._before)}
            self._after = [it for it in self._after if it.defines in known]
        self._now = aligned(self._after, self._today)
        self._names = renames(self._after, self._today, self._now)

    def edits(self) -> Iterator[LineEdit]:
        after, before = (
            [(it.indent, it.words) for it in its] for its in (self._after, self._before)
        )
        for action, start, end, *old in SequenceMatcher(None, after, before, False).get_opcodes():
            if action != "equal":
                yield from self._hunk(range(start, end), self._before[slice(*old)])

    def _hunk(self, fixed: range, earlier: Sequence[LogicalLine]) -> Iterator[LineEdit]:
        if not fixed:
            yield self._insertion(fixed.start, earlier)
            return
        if any(at not in self._now for at in fixed):
            raise Conflict
        first, last = self._now[fixed[0]], self._now[fixed[-1]]
        shifts = {self._shift(at) for at in fixed}
        if len(shifts) > 1 or self._has_grown(fixed, last + 1):
            raise Conflict
        shift, restored = shifts.pop(), 0
        was = {fixed[i]: j for i, j in aligned([self._after[at] for at in fixed], earlier).items()}
        fixed_at = {self._now[at]: at for at in fixed}
        moved: int | None = None  # how far the statement above was indented, unless it is gone
        for position, today in enumerate(self._today[first : last + 1], start=first):
            at = fixed_at.get(position)
            lines: list[str] = []
            if at is None:  # later work, which stays in the block that it was added to
                if moved is None:
                    raise Conflict
                lines = _indented(today.text, moved)
            elif at in was:
                old = earlier[was[at]]
                moved = len(old.indent) - len(self._after[at].indent)
                lines = self._restored(earlier[restored : was[at]], shift)
                lines += _indented(self._reverted(today, self._after[at], old), moved)
                restored = was[at] + 1
            else:
                moved = None
            if position == last:
                lines += self._restored(earlier[restored:], shift)
            if "\n".join(lines) != today.text:
                yield LineEdit(today.first, today.last, tuple(lines))

    def _insertion(self, at: int, earlier: Sequence[LogicalLine]) -> LineEdit:
        """Puts back what the fix deleted, where the statements around it are still neighbours."""
        above, below = self._now.get(at - 1, -1 if at == 0 else None), self._now.get(at)
        if at == len(self._after):
            below = len(self._today)
        if above is None or below != above + 1 or not self._now:
            raise Conflict
        line = self._today[above].last + 1 if at else self._today[0].first
        return LineEdit(line, line - 1, tuple(self._restored(earlier, self._shift(max(at - 1, 0)))))

    def _has_grown(self, fixed: range, following: int) -> bool:
        """Whether later work added to the end of a block that these statements open."""
        if following == len(self._today) or following in self._now.values():
            return False
        outermost = min(len(self._today[self._now[at]].indent) for at in fixed)
        return len(self._today[following].indent) > outermost

    def _reverted(self, today: LogicalLine, after: LogicalLine, before: LogicalLine) -> str:
        if after.words == before.words:
            return today.text
        text = with_edit(today, after, before, self._names)
        if text is None and today.kind != "signature":  # where a wider signature does no harm
            raise Conflict
        return text or today.text

    def _restored(self, statements: Sequence[LogicalLine], shift: int) -> list[str]:
        return [line for it in statements for line in _indented(renamed(it, self._names), shift)]

    def _shift(self, at: int) -> int:
        return len(self._today[self._now[at]].indent) - len(self._after[at].indent)


def _indented(text: str, by: int) -> list[str]:
    lines = text.split("\n")
    if by >= 0:
        space = "\t" if text.startswith("\t") else " "
        return [space * by + line if line else line for line in lines]
    return [line[-by:] if line[:-by].isspace() else line for line in lines]
