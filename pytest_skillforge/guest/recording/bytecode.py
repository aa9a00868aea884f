"""Adding probes to the bytecode of Python 3.9 to 3.11, wherever it would report a line.

A probe adds its line's number to a set among the constants. It calls nothing, leaves the stack as
it was and takes the position of the instruction that follows, so tracebacks and debuggers see no
change. Offsets here count code units of two bytes.
"""

from __future__ import annotations

import re
import sys
from bisect import bisect_right
from itertools import accumulate
from opcode import EXTENDED_ARG, hasjabs, hasjrel, opmap
from types import CodeType

from .code_tables import handlers_of, line_starts, moved_tables
from .hits import UNMOCKED_BUILTINS

globals().update(UNMOCKED_BUILTINS)

_UNIT = 1 if sys.version_info >= (3, 10) else 2  # of a jump's argument
_JUMP = re.compile(b"[%s]" % re.escape(bytes(hasjabs + hasjrel)))
_ABSOLUTE = frozenset(hasjabs)
_BACKWARD = frozenset(op for name, op in opmap.items() if "BACKWARD" in name)
_SETS_HANDLER = frozenset(op for name, op in opmap.items() if name.startswith("SETUP_"))
_AWAITS_AGAIN = opmap.get("JUMP_BACKWARD_NO_INTERRUPT")  # `throw` needs that loop as it is
_RESUME = opmap.get("RESUME")
_LOAD_CONST = opmap["LOAD_CONST"]
_ADD = bytes((opmap["SET_ADD"], 1, opmap["POP_TOP"], 0))

Jump = tuple[int, int, int, int]  # start, end, operation, target


class Hits(set[int]):
    """A set that can be a constant: code objects hash theirs. `marshal` refuses it."""

    __slots__ = ()
    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__


def with_probes(code: CodeType, constants: list[object], hits: Hits) -> CodeType:
    """A copy of `code` that adds to `hits`. `constants` stand for its own, and are added to."""
    old = code.co_code
    operations = old[::2]
    jumps = _jumps(old, operations)
    load_hits = _instruction(_LOAD_CONST, len(constants))
    constants.append(hits)
    sizes = [1] * len(operations)
    by_line: dict[int, bytes] = {}
    before: dict[int, bytes] = {}
    for offset, line in _reporting(code, operations, jumps).items():
        if line not in by_line:
            by_line[line] = load_hits + _instruction(_LOAD_CONST, len(constants)) + _ADD
            constants.append(line)
        before[offset] = probe = by_line[line]
        sizes[offset] += len(probe) >> 1

    moved, encoded = _placed(jumps, sizes)
    pieces: list[bytes] = []
    done = 0
    for offset in sorted({*before, *encoded}):
        pieces += old[2 * done : 2 * offset], before.get(offset, b"")
        done, jump = encoded.get(offset) or (offset, b"")
        pieces.append(jump)
    pieces.append(old[2 * done :])
    return code.replace(
        co_code=b"".join(pieces),
        co_consts=tuple(constants),
        co_stacksize=code.co_stacksize + 2,
        **moved_tables(code, moved),
    )


def _jumps(code: bytes, operations: bytes) -> list[Jump]:
    jumps = []
    for found in _JUMP.finditer(operations):
        start, end = found.span()
        operation, argument = operations[start], code[2 * start + 1]
        while start and operations[start - 1] == EXTENDED_ARG:
            start -= 1
            argument |= code[2 * start + 1] << 8 * (end - start - 1)
        argument //= _UNIT
        if operation not in _ABSOLUTE:
            argument = end - argument if operation in _BACKWARD else end + argument
        jumps.append((start, end, operation, argument))
    return jumps


def _reporting(code: CodeType, operations: bytes, jumps: list[Jump]) -> dict[int, int]:
    """The instructions that can give a trace function a line event, with their lines."""
    starts = line_starts(code)
    offsets, lines = [*starts], [None, *starts.values()]
    first = operations.index(_RESUME) + 1 if _RESUME else 0
    entered = [first, *handlers_of(code)]
    for start, _, operation, target in jumps:
        if target <= start or operation in _SETS_HANDLER:
            if operation != _AWAITS_AGAIN:
                entered.append(target)
        elif (
            sys.version_info >= (3, 10)  # 3.9 reports no jump forward into the middle of a line
            and target not in starts
            and lines[bisect_right(offsets, start)] != lines[bisect_right(offsets, target)]
        ):
            entered.append(target)
    starts.update({offset: lines[bisect_right(offsets, offset)] for offset in entered})
    return {
        # The optimiser of 3.9 can leave the start of a line in the middle of an instruction.
        offset - (offset > 0 and operations[offset - 1] == EXTENDED_ARG): line
        for offset, line in starts.items()
        if line is not None and first <= offset < len(operations)
    }


def _placed(jumps: list[Jump], sizes: list[int]) -> tuple[list[int], dict[int, tuple[int, bytes]]]:
    """The new place of every offset, and by its old start each jump's old end and new bytes."""
    widths = {start: end - start for start, end, _, _ in jumps}
    while True:  # a jump that grows can make others grow
        moved = [0, *accumulate(sizes)]
        encoded, settled = {}, True
        for start, end, operation, target in jumps:
            distance = moved[target] if operation in _ABSOLUTE else abs(moved[target] - moved[end])
            jump = _instruction(operation, distance * _UNIT, widths[start])
            encoded[start] = end, jump
            if growth := (len(jump) >> 1) - widths[start]:
                widths[start] += growth
                sizes[start] += growth
                settled = False
        if settled:
            return moved, encoded


def _instruction(operation: int, argument: int, width: int = 1) -> bytes:
    if argument < 256 and width <= 1:
        return bytes((operation, argument))
    return _instruction(EXTENDED_ARG, argument >> 8, width - 1) + bytes((operation, argument & 255))
