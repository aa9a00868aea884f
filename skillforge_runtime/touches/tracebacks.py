"""Stack frames in a command's output: Python's and pytest's, and those of Node, Go and Rust."""

from _collections_abc import Iterator

from skillforge_runtime.touches.repo_files import RepoFiles
from skillforge_runtime.touches.touch import Touch, number

_MAX_FRAMES = 100
_VITEST_FRAME = "\u276f "


def frames_in(checkout: RepoFiles, output: str, folders: tuple[str, ...]) -> Iterator[Touch]:
    """Innermost first. Python prints that frame last, and the others print it first."""
    lines = [line for line in output.split("\n") if ":" in line or 'File "' in line]
    frames = dict.fromkeys(filter(None, map(_python_frame, reversed(lines))))
    frames |= dict.fromkeys(filter(None, map(_other_frame, lines)))
    for name, line in list(frames)[:_MAX_FRAMES]:
        if file := next(filter(None, (checkout.resolve(name, each) for each in folders)), None):
            yield Touch(file, ((line, line),), "traceback")


def _python_frame(line: str) -> tuple[str, int] | None:
    if 'File "' in line:
        name, _, rest = line.partition('File "')[2].partition('", line ')
        at = number(rest.partition(",")[0].partition(" ")[0])
        return (name, at) if at else None
    name, found, rest = line.partition(".py:")
    digits, colon, rest = rest.partition(":")
    if not found or not colon or not (at := number(digits)):
        return None
    # pytest ends a frame with "in name", an exception's name or a space; grep with code.
    first, _, more = rest[1:].partition(" ")
    is_exception = first.rstrip(":").isidentifier() and first[0].isupper()
    if rest[:1] == " " and (
        not rest[1:] or first == "in" or (is_exception and (not more or first[-1] == ":"))
    ):
        return name.removeprefix("E ").strip() + ".py", at
    return None


def _other_frame(line: str) -> tuple[str, int] | None:
    bare = line.strip()
    if bare.startswith("at ") or "panicked at " in line:
        place = bare.partition("at ")[2].removeprefix("async ").split(" (", 1)[-1]
        place = place.rstrip("): {").rpartition(":")[0]
    elif bare.startswith(_VITEST_FRAME):
        place = bare.rpartition(" ")[2].rpartition(":")[0]
    elif line[:1].isspace() and ".go:" in line:  # a panic, a data race, or testify's trace
        place = bare.removeprefix("Error Trace:").strip().partition(" +0x")[0]
    else:
        return None
    if "node_modules/" in place or "/pkg/mod/" in place:
        return None
    name, _, digits = place.rpartition(":")
    return (name, at) if (at := number(digits)) else None
