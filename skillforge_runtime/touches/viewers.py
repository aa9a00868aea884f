"""Programs that show a file or pass a part of it on: cat, head, tail, sed, awk and their kin."""

from _collections_abc import Callable, Iterable, Iterator, Sequence

from skillforge_runtime.touches.repo_files import RepoFiles
from skillforge_runtime.touches.shell_parser import split_options
from skillforge_runtime.touches.touch import Touch, UnsupportedPattern, number, spans_of

# Of the lines that go in, the numbers of those that come out. May raise `UnsupportedPattern`.
Choice = Callable[[list[str]], Iterable[int]]

# The programs that pass every line on, with their options that take a value.
_WHOLE = {
    "cat": "",
    "nl": "-b -w -s -v -n -i",
    "less": "",
    "more": "",
    "type": "",
    "cut": "-c -d -f -b",
    "expand": "-t",
    "fold": "-w",
    "pr": "",
    "tr": "",
    "pygmentize": "-l -f -O",
}
_POWERSHELL = ("get-content", "gc", "select-object", "select")


def view_of(program: str, words: list[str]) -> tuple[list[str], Choice | None] | None:
    """The program's file operands, and its choice of lines (None for all). None for no viewer."""
    if program in _WHOLE:
        return split_options(words, _WHOLE[program])[1], None
    if program in ("head", "tail"):
        return _head_or_tail(program, words)
    if program in ("bat", "batcat"):
        return _bat(words)
    if program in _POWERSHELL:
        return _powershell(words)
    if program in ("sed", "gsed"):
        from skillforge_runtime.touches.sed import printed_by_sed

        flags, script, files = sed_arguments(words)
        quiet = not flags.isdisjoint(("-n", "--quiet", "--silent"))
        extended = is_extended(flags)
        return files, lambda lines: printed_by_sed(script, lines, quiet=quiet, extended=extended)
    if program in ("awk", "gawk", "mawk"):
        from skillforge_runtime.touches.sed import printed_by_awk

        text, *files = split_options(words, "-F -v")[1] or [""]
        return files, lambda lines: printed_by_awk(text, lines)
    return None


def sed_arguments(words: list[str]) -> tuple[set[str], str, list[str]]:
    """The flags, the script and the files. Perl's one-liners take the same form."""
    plain: list[str] = []
    for word in words:
        if word[:1] == "-" and word[:2] != "--" and "i." in word[:5]:
            word = word[: word.index("i.") + 1]  # drop the backup's suffix
        if word or not plain or plain[-1] != "-i":  # BSD's sed takes it as a word of its own
            plain.append(word)
    options, operands = split_options(plain, "-e --expression -f --file")
    flags = {name for name, _ in options}
    scripts = [value for name, value in options if name in ("-e", "--expression")]
    if not flags.isdisjoint(("-f", "--file")):
        return flags, "\0", operands
    if scripts:
        return flags, "\n".join(scripts), operands
    return flags, "".join(operands[:1]), operands[1:]


def is_extended(flags: set[str]) -> bool:
    return not flags.isdisjoint(("-E", "-r", "--regexp-extended"))


def _head_or_tail(program: str, words: list[str]) -> tuple[list[str], Choice]:
    options, files = split_options(words, "-n --lines -c --bytes")
    counting = ("-n", "--lines", "-NUMBER", "-c", "--bytes")
    unit, amount = next((each for each in reversed(options) if each[0] in counting), ("-n", "10"))

    def choose(lines: list[str]) -> range:
        everything = range(1, len(lines) + 1)
        count = number(amount.lstrip("+-"))
        if count is None:
            raise UnsupportedPattern
        if unit in ("-c", "--bytes"):
            from_the_end = program == "tail" and amount[0] != "+"
            count = _lines_in_bytes(lines[::-1] if from_the_end else lines, count)
        if program == "head":
            return everything[: max(0, len(lines) - count) if amount[0] == "-" else count]
        return everything[max(0, count - 1 if amount[0] == "+" else len(lines) - count) :]

    return files, choose


def _lines_in_bytes(lines: list[str], size: int) -> int:
    for count, line in enumerate(lines):
        if size <= 0:
            return count
        size -= len(line) + 1
    return len(lines)


def _bat(words: list[str]) -> tuple[list[str], Choice | None]:
    options, files = split_options(words, "-r --line-range -l --language --style --color --paging")
    wanted = dict(options).get("-r") or dict(options).get("--line-range")
    if not wanted:
        return files, None
    start, colon, end = wanted.partition(":")
    first = number(start) or 1
    last = first + (number(end[1:]) or 0) if end[:1] == "+" or not colon else number(end)
    return files, lambda lines: range(1, len(lines) + 1)[first - 1 : last]


def _powershell(words: list[str]) -> tuple[list[str], Choice | None]:
    counts = {
        words[at].lower(): count
        for at, value in enumerate(words[1:])
        if (count := number(value)) is not None
    }
    files = [word for word in words if word[:1] != "-" and "." in word]
    first = counts.get("-totalcount") or counts.get("-head") or counts.get("-first")
    last = counts.get("-tail") or counts.get("-last") or 0
    if not counts:
        return files, None
    return files, lambda lines: range(1, len(lines) + 1)[counts.get("-skip", 0) :][:first][-last:]


class Flow:
    """What passes down a pipeline: text, or files with their line numbers (None for all)."""

    def __init__(
        self, parts: Sequence[tuple[str, Sequence[int] | None]] = (), text: str | None = None
    ) -> None:
        self.parts = parts
        self.text = text

    @property
    def files(self) -> list[str]:
        return [file for file, _ in self.parts]

    def narrowed(self, checkout: RepoFiles, choose: Choice, output: str) -> "Flow":
        origins: list[tuple[str, int]] = []
        texts: list[str] = []
        for file, numbers in self.parts:
            lines = checkout.lines(file)
            if not lines:  # too large to read
                return self
            for line in range(1, len(lines) + 1) if numbers is None else numbers:
                if line <= len(lines):
                    origins.append((file, line))
                    texts.append(lines[line - 1])
        try:
            chosen = sorted(choose(texts))
        except UnsupportedPattern:
            from skillforge_runtime.touches.diffs import places_of

            shown = output.strip("\n").split("\n")
            starts = places_of(texts, shown)
            if not starts:
                return self
            chosen = list(range(starts[0], starts[0] + len(shown)))
        kept: dict[str, list[int]] = {}
        for position in chosen:
            file, line = origins[position - 1]
            kept.setdefault(file, []).append(line)
        return Flow(list(kept.items()))

    def reads(self, checkout: RepoFiles) -> Iterator[Touch]:
        for file, numbers in self.parts:
            spans = None if numbers is None else spans_of(numbers)
            is_whole = spans is None or spans == ((1, len(checkout.lines(file))),)
            yield Touch(file, None if is_whole else spans, "read")
