"""Choosing the lines of a function to mask, from where its statements stand."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from pytest_skillforge.languages.units import Span

LONGEST_BODY = 60
LONGEST_BLOCK = 40


@dataclass(frozen=True)
class Layout:
    """Of a function whose body stands on lines of its own."""

    span: Span
    signature_last: int
    body: Span
    suites: tuple[tuple[Span, ...], ...]  # runs of sibling statements, at every depth
    enclosing: Span | None


def most_run(namesakes: Sequence[Layout], executed: Collection[int]) -> tuple[Layout, Span] | None:
    """The body that ran most, or the block that did in a long one."""

    def ran(span: Span) -> int:
        return sum(line in executed for line in range(span[0], span[1] + 1))

    function = max(namesakes, key=lambda function: ran(function.body), default=None)
    if function is None or not ran(function.body):
        return None
    hidden = function.body
    if hidden[1] - hidden[0] >= LONGEST_BODY:
        blocks = (it for it in _runs(function) if it[1] - it[0] < LONGEST_BLOCK)
        hidden = max(blocks, key=ran, default=(0, 0))
    return (function, hidden) if ran(hidden) else None


def around(namesakes: Sequence[Layout], lines: Span) -> tuple[Layout, Span] | None:
    """The fewest whole statements around these lines."""
    for function in namesakes:
        first, last = max(lines[0], function.body[0]), min(lines[1], function.body[1])
        if runs := [it for it in _runs(function) if it[0] <= first <= last <= it[1]]:
            return function, min(runs, key=lambda it: it[1] - it[0])
    return None


def _runs(function: Layout) -> Iterator[Span]:
    for statements in function.suites:
        for position, (first, _) in enumerate(statements):
            yield from ((first, last) for _, last in statements[position:])
