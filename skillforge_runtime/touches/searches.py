"""The hits of grep, ripgrep and search tools, read from what they printed."""

from _collections_abc import Iterator, Sequence

from skillforge_runtime.touches.repo_files import MAX_FILES, RepoFiles
from skillforge_runtime.touches.shell_parser import split_options
from skillforge_runtime.touches.touch import Touch, number, spans_of

_VALUED = (
    "-e --regexp -f --file -A -B -C -m --max-count --context --after-context --before-context "
    "--include --exclude --exclude-dir -g --glob --iglob -t --type --type-not --max-depth"
)


def searched_paths(words: list[str]) -> list[str] | None:
    """The operands of a search. None when it only lists files."""
    options, operands = split_options(words, _VALUED)
    names = {name for name, _ in options}
    if not names.isdisjoint(("--files", "--files-without-match")):
        return None
    return operands[1:] if names.isdisjoint(("-e", "--regexp", "-f", "--file")) else operands


def hits_in(
    checkout: RepoFiles,
    output: str,
    folders: tuple[str, ...],
    files: list[str],
    revisions: Sequence[str] = (),
) -> Iterator[Touch]:
    """`files` are those that the search was given: their hits may come without a name.

    `git grep` puts one of `revisions` before each name.
    """
    printed = output.rstrip("\n").split("\n")
    if not checkout.spend(len(printed)):
        return
    hits: dict[str, list[int]] = {}
    unnamed: dict[str, list[str]] = {}
    headed: list[str] = []
    for line in printed:
        if len(hits) >= MAX_FILES:
            break
        revision = next((it for it in revisions if line.startswith(f"{it}:")), None)
        if named := _named_hit(checkout, line[len(revision) + 1 :] if revision else line, folders):
            file, rest = named
            at, _ = _numbered(rest)
            if rest == "0" and not at:  # a count
                continue
            hits.setdefault(file, [])
            if at:
                hits[file].append(at)
            elif rest:
                unnamed.setdefault(file, []).append(rest)
            else:
                headed = [file]
        else:
            for file in headed or files:
                unnamed.setdefault(file, []).append(line)
    for file, texts in unnamed.items():
        if found := _found_by_text(checkout.lines(file), texts):
            hits.setdefault(file, []).extend(found)
    for file, lines in hits.items():
        yield Touch(file, spans_of(lines), "search")


def _named_hit(checkout: RepoFiles, line: str, folders: tuple[str, ...]) -> tuple[str, str] | None:
    """`path:rest`, `path-12-context`, or a path alone."""
    line = line.removeprefix("File: ").removeprefix("> ")
    if line[:1] in " \t" or _numbered(line)[0]:
        return None
    head = line[:300]
    colon = head.find(":", 2)
    ends = [len(line) if colon < 0 else colon]
    dash = head.find("-", max(0, head.find(".", 2)))
    while 0 <= dash < ends[0] and len(ends) < 4:
        ends.append(dash)
        dash = head.find("-", dash + 1)
    for end in ends:
        name = line[:end]
        if _may_be_path(name):
            for folder in folders:
                if file := checkout.resolve(name, folder):
                    return file, line[end + 1 :]
    return None


def _may_be_path(name: str) -> bool:
    """Keeps lines of code from using up the look-ups."""
    return (
        name.count(" ") < 3
        and name.replace("\\", "/").rpartition("/")[2].rpartition(".")[2].isalnum()
        and not any(character in name for character in "=\"',#")
    )


def _numbered(line: str) -> tuple[int | None, str]:
    """`12:text` and `12-text`, also as `L12: text`, `Line 12: text` or from `cat -n`."""
    start = line.lstrip().removeprefix("Line ").removeprefix("L")
    rest = start.lstrip("0123456789")
    if rest[:1] not in (":", "-", "\t", "|", "→"):
        return None, line
    return number(start[: len(start) - len(rest)]), rest[1:]


def _found_by_text(lines: list[str], texts: list[str]) -> list[int]:
    """Several commands may share the output, so a hit counts only where the file bears it out."""
    found: list[int] = []
    places: dict[str, list[int]] = {}
    for text in texts:
        at, shown = _numbered(text)
        shown = shown.strip()
        if at and at <= len(lines):
            actual = lines[at - 1].strip()
            if (shown in actual and shown) or shown == actual or _numbered(shown)[1] == actual:
                found.append(at)
                continue
        if not places:
            for line, actual in enumerate(lines, 1):
                places.setdefault(actual.strip(), []).append(line)
        same = places.get(shown, [])
        if found and found[-1] + 1 in same:
            found.append(found[-1] + 1)
        elif shown and len(same) <= 3:
            found += same
    return found
