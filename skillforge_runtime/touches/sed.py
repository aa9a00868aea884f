"""Which lines a sed script prints or changes, and which an awk program prints."""

import time
from _collections_abc import Callable

from skillforge_runtime.touches.shell_parser import unescaped
from skillforge_runtime.touches.touch import UnsupportedPattern, number

_MAX_REPEATS = 3
_MAX_SECONDS = 0.05
_MAX_CHARACTERS = 160
_CLASSES = {"space": r"\s", "blank": r" \t", "digit": r"\d", "alpha": "a-zA-Z", "alnum": r"\w"}
_MAX_INSTRUCTIONS = 20


class Instruction:
    """An address is empty, a number, `$`, `+N`, or a pattern after a `/`."""

    def __init__(self, start: str, end: str, letter: str, arguments: list[str]) -> None:
        self.start = start
        self.end = end
        self.letter = letter
        self.arguments = arguments


def printed_by_sed(script: str, lines: list[str], *, quiet: bool, extended: bool) -> set[int]:
    printed = set() if quiet else set(range(1, len(lines) + 1))
    deleted: set[int] = set()
    last = len(lines)
    for instruction in _instructions(script):
        chosen = _addressed(instruction, lines, extended)
        if instruction.letter == "p":
            printed.update(line for line in chosen if line not in deleted)
        elif instruction.letter == "d":
            deleted.update(chosen)
            printed.difference_update(() if quiet else chosen)
        elif instruction.letter == "q":
            last = min([last, *(line for line in chosen if line not in deleted)])
        elif instruction.letter == "s" and quiet:
            matches = matcher(instruction.arguments[0], extended=extended)
            printed.update(line for line in chosen if matches(lines[line - 1]))
    return {line for line in printed if line <= last}


def changed_by_sed(script: str, lines: list[str], *, extended: bool) -> set[int]:
    """`lines` may be the file before the edit or after it."""
    changed: set[int] = set()
    for instruction in _instructions(script):
        chosen = _addressed(instruction, lines, extended)
        if instruction.letter == "s":
            hits = _substituted(instruction, chosen, lines, extended)
            changed.update(hits or (chosen if instruction.start else ()))
        elif instruction.letter in "aic":
            changed.update(_inserted(instruction, chosen, lines) or chosen[:1])
        elif instruction.letter == "d" and number(instruction.start):
            # What now has that number came after the deleted lines; the line before stayed put.
            changed.add(max(1, min(int(instruction.start) - 1, len(lines))))
        elif instruction.letter in "dr":
            changed.update(chosen)
    return changed


def printed_by_awk(program: str, lines: list[str]) -> set[int]:
    condition, _, action = program.partition("{")
    if action and ("print" not in action or "{" in action or "if" in action):
        raise UnsupportedPattern
    condition = condition.strip().replace("FNR", "NR")
    if condition.startswith("/"):
        return printed_by_sed(f"{condition}p", lines, quiet=True, extended=True)
    printed: set[int] = set()
    for choice in condition.split("||")[:_MAX_INSTRUCTIONS]:
        first, last = 1, len(lines)
        choice = "".join(character for character in choice if character not in " ()")
        if "," in choice:
            choice = choice.replace("==", ">=", 1).replace(",NR==", "&&NR<=")
        for comparison in filter(None, choice.split("&&")):
            operator = comparison.rstrip("0123456789")
            bound = number(comparison[len(operator) :])
            if bound is None or operator not in ("NR==", "NR>=", "NR>", "NR<=", "NR<"):
                raise UnsupportedPattern
            if "<" not in operator:
                first = max(first, bound + (operator == "NR>"))
            if ">" not in operator:
                last = min(last, bound - (operator == "NR<"))
        printed.update(range(first, last + 1))
    return printed


def _instructions(script: str) -> list[Instruction]:
    found: list[Instruction] = []
    block = ("", "")
    while script := script.lstrip(" \t\n;"):
        if script[0] == "}":
            block, script = ("", ""), script[1:]
            continue
        start, script = _address(script)
        end, script = _address(script[1:].lstrip()) if script[:1] == "," else ("", script)
        letter, script = script.lstrip()[:1], script.lstrip()[1:]
        arguments = []
        if letter == "{" and not block[0]:
            block = start, end
            continue
        if letter == "s" and script:
            delimiter = script[0]
            old, script = _delimited(script[1:], delimiter)
            new, script = _delimited(script, delimiter)
            arguments, script = [old, new], script.lstrip("gpiIMmse0123456789")
        elif letter in ("a", "i", "c", "r"):
            text, _, script = script.replace("\\\n", "\\n").partition("\n")
            arguments = [unescaped(text).replace("\\", "")]
        elif letter not in ("p", "d", "q", "=") or len(found) > _MAX_INSTRUCTIONS:
            raise UnsupportedPattern
        if start and block[0]:  # a condition within a range: the range is near enough
            if letter in "dq":
                continue
            start = ""
        found.append(Instruction(*((start, end) if start else block), letter, arguments))
        if len(found) > _MAX_INSTRUCTIONS:
            raise UnsupportedPattern
    return found


def _address(script: str) -> tuple[str, str]:
    if script[:1] == "/":
        pattern, rest = _delimited(script[1:], "/")
        return f"/{pattern}", rest
    rest = script[1:] if script[:1] == "$" else script.removeprefix("+").lstrip("0123456789")
    return script[: len(script) - len(rest)], rest


def _delimited(script: str, delimiter: str) -> tuple[str, str]:
    at = 0
    while at < len(script) and script[at] != delimiter:
        at += 2 if script[at] == "\\" else 1
    return script[:at].replace(f"\\{delimiter}", delimiter), script[at + 1 :]


def _addressed(instruction: Instruction, lines: list[str], extended: bool) -> list[int]:
    start, end = instruction.start, instruction.end
    if not start:
        return list(range(1, len(lines) + 1))
    ends = _lines_at(end, lines, extended) if end[:1] == "/" else []
    ends.reverse()
    chosen: list[int] = []
    for first in _lines_at(start, lines, extended):
        if chosen and first <= chosen[-1]:
            continue
        if end[:1] == "/":
            while ends and ends[-1] <= first:
                ends.pop()
            last = ends[-1] if ends else len(lines)
        elif end[:1] == "+":
            last = first + (number(end[1:]) or 0)
        else:
            last = max(first, *_lines_at(end, lines, extended)) if end else first
        chosen += range(max(first, 1), min(last, len(lines)) + 1)
    return chosen


def _lines_at(address: str, lines: list[str], extended: bool) -> list[int]:
    if address[0] == "/":
        matches = matcher(address[1:], extended=extended)
        return [line for line, text in enumerate(lines, 1) if matches(text)]
    line = len(lines) if address == "$" else number(address)
    if line is None:
        raise UnsupportedPattern
    return [line]


def _substituted(
    instruction: Instruction, chosen: list[int], lines: list[str], extended: bool
) -> list[int]:
    old, new = instruction.arguments
    try:
        matches = matcher(old, extended=extended)
        if hits := [line for line in chosen if matches(lines[line - 1])]:
            return hits
    except UnsupportedPattern:
        pass
    for reference in ("&", "\\n", *(sign + digit for sign in "\\$" for digit in "123456789")):
        new = new.replace(reference, "\n")
    literal = max((piece.strip() for piece in new.replace("\\", "").split("\n")), key=len)
    return [line for line in chosen if literal in lines[line - 1]] if len(literal) > 2 else []


def _inserted(instruction: Instruction, chosen: list[int], lines: list[str]) -> list[int]:
    """The new text, where it stands beside the address."""
    added = [text.strip() for text in instruction.arguments[0].strip().split("\n")]
    anchors = set(chosen)
    return [
        line
        for line, text in enumerate(lines, 1)
        if text.strip()
        and text.strip() in added[:50]
        and not anchors.isdisjoint(range(line - len(added[:50]), line + len(added[:50]) + 1))
    ]


def matcher(pattern: str, *, extended: bool) -> Callable[[str], object]:
    """Compile a regular expression of sed or awk, but only one that is cheap to match."""
    if "\0" in pattern or not pattern or len(pattern) > _MAX_CHARACTERS:
        raise UnsupportedPattern
    literal = pattern.removeprefix("^")
    if not any(character in literal for character in ("\\.*[$+?(|{" if extended else "\\.*[$")):
        if literal == pattern:
            return lambda line: literal in line
        return lambda line: line.startswith(literal)
    import re
    import warnings

    for name, members in _CLASSES.items():
        pattern = pattern.replace(f"[:{name}:]", members)
    tokens = re.findall(r"\\.|\[\^?\]?[^\]]*\]|.", pattern, re.DOTALL)
    tokens = [_in_python(token, extended) for token in tokens]
    # Python's engine backtracks: a repeated group, or many repeats, could hold the host up.
    repeated = [tokens[at - 1] for at, token in enumerate(tokens) if token in ("*", "+", "?", "{")]
    if ")" in repeated or len(repeated) + tokens.count("(") > _MAX_REPEATS:
        raise UnsupportedPattern
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            search = re.compile("".join(tokens)).search
    except (re.error, OverflowError):
        raise UnsupportedPattern from None
    deadline = time.thread_time() + _MAX_SECONDS

    def matches(line: str) -> object:
        if len(repeated) > 1 and time.thread_time() > deadline:
            raise UnsupportedPattern
        return search(line, 0, _MAX_CHARACTERS)

    return matches


def _in_python(token: str, extended: bool) -> str:
    if token in (r"\<", r"\>"):
        return r"\b"
    if not extended and len(token) <= 2 and token[-1] in "+?(){}|":
        return token[1] if token[0] == "\\" else f"\\{token}"
    return token
