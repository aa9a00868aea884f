"""From a shell command or a tool call to the files and lines that it touched.

Every host names its tools and their arguments differently, but not by much.
"""

import os
from _collections_abc import Callable, Iterator, Mapping

from skillforge_runtime.base.limits import CHARACTER_LIMIT
from skillforge_runtime.touches.repo_files import MAX_FILES, RepoFiles
from skillforge_runtime.touches.touch import Spans, Touch, cut, merged, number

Folder = str | os.PathLike[str]

# Argument names, in lower case and without underscores.
_PATH = ("filepath", "path", "absolutepath", "targetfile", "file", "filename", "notebookpath")
_PATHS = ("paths", "filepaths", "files", "include")
_RELATIVE = ("relativepath", "relativeworkspacepath", "uri")
_FOLDER = ("workdir", "cwd", "workingdirectory", "directory", "dirpath")
_OLD = ("oldstring", "oldstr", "oldtext", "old", "search", "find")
_NEW = ("newstring", "newstr", "newtext", "inserttext", "new", "replace", "replacement")
_FIRST = ("startline", "startlineoneindexed", "linestart", "start", "fromline", "offset", "line")
_LAST = ("endline", "endlineoneindexedinclusive", "lineend", "end", "toline")
_COUNT = ("limit", "numlines", "nlines", "maxlines", "head")

_READING = {"read", "view", "open", "cat", "show", "get", "load"}
_EDITING = {"edit", "write", "create", "replace", "insert", "append", "update", "save", "patch"}
_SEARCHING = {"grep", "search", "rg", "ripgrep"}
_LISTING = {"glob", "ls", "list", "find", "todo", "web", "info"}


class _Arguments:
    def __init__(self, given: object) -> None:
        items = given.items() if hasattr(given, "items") else ()
        self.values = {
            name.lower().replace("_", ""): value
            for _, (name, value) in zip(range(100), items, strict=False)
            if isinstance(name, str) and len(name) < 100
        }

    def text(self, *names: str) -> str | None:
        values = (self.values.get(name) for name in names)
        return next((value[:CHARACTER_LIMIT] for value in values if isinstance(value, str)), None)

    def items(self, *names: str) -> list[object]:
        values = (self.values.get(name) for name in names)
        return next((list(v[:MAX_FILES]) for v in values if isinstance(v, list | tuple)), [])

    def texts(self, *names: str) -> list[str]:
        return [item[:CHARACTER_LIMIT] for item in self.items(*names) if isinstance(item, str)]

    def integer(self, *names: str) -> int | None:
        values = (_integer(self.values.get(name)) for name in names)
        return next((value for value in values if value is not None), None)


def touches_of_command(
    root: Folder, command: str, output: str, cwd: Folder | None = None
) -> list[Touch]:
    """One touch for each file and action: edits, then reads, tracebacks and search hits."""
    from skillforge_runtime.touches.commands import touches_of_script

    return _collect(root, cwd, lambda files, at: touches_of_script(files, at, command, cut(output)))


def touches_of_tool(
    root: Folder, name: str, arguments: Mapping[str, object], output: str, cwd: Folder | None = None
) -> list[Touch]:
    """The same for any tool, which is known by the words in its name and by its arguments."""
    return _collect(
        root, cwd, lambda files, at: touches_of_call(files, at, name, arguments, cut(output))
    )


def resolve_path(root: Folder, path: Folder) -> str | None:
    """The path from the root, with `/`, of the repository's file that `path` means."""
    try:
        checkout = RepoFiles(root)
        return checkout.resolve(os.fspath(path), checkout.folder(None))
    except (OSError, TypeError, ValueError):
        return None


def _collect(
    root: Folder, cwd: Folder | None, find: Callable[[RepoFiles, str], Iterator[Touch]]
) -> list[Touch]:
    found: list[Touch] = []
    try:
        checkout = RepoFiles(root)
        for touch in find(checkout, checkout.folder(cwd)):
            found.append(touch)
    except Exception:
        pass  # the host goes on, with what was understood so far
    return merged(found)


def touches_of_call(
    checkout: RepoFiles, cwd: str, name: str, given: Mapping[str, object], output: str
) -> Iterator[Touch]:
    arguments = _Arguments(given)
    if nested := arguments.values.get("action") or arguments.values.get("operation"):
        arguments.values |= _Arguments(nested).values
    words = _words_of(name[:200])
    path = arguments.text(*_PATH, *_RELATIVE)
    command = arguments.text("command", "cmd", "commandline", "script")
    if path and command and command.isidentifier():  # an editor with commands of its own
        words, command = _words_of(command[:200]), None
    folder = checkout.folder(arguments.text(*_FOLDER), cwd)
    patch = arguments.text("patch", "patchtext", "diff", "input", "command") or ""
    if "patch" in words and not path and patch.lstrip().startswith(("***", "diff ", "--- ")):
        from skillforge_runtime.touches.diffs import touches_of_patch

        yield from touches_of_patch(checkout, folder, patch, "edit")
    elif script := (
        command or arguments.texts("command", "cmd") or "\n".join(arguments.texts("commands"))
    ):
        from skillforge_runtime.touches.commands import touches_of_script

        yield from touches_of_script(checkout, folder, script, output)
    elif words & _LISTING and not words & {"replace", "grep"}:
        return
    elif words & _SEARCHING and not words & _EDITING:
        from skillforge_runtime.touches.searches import hits_in

        files = checkout.expand([path or ""], cwd)
        folders = dict.fromkeys((cwd, folder if files else checkout.folder(path, folder)))
        yield from hits_in(checkout, output, tuple(folders), files)
    else:
        files = checkout.expand([path] if path else arguments.texts(*_PATHS), folder)
        for file in files:
            if words & _EDITING or arguments.text(*_OLD, "content") is not None:
                yield from _edits(checkout, file, arguments, appends="append" in words)
            elif words & _READING and (spans := _lines_read(checkout, file, arguments)) != ():
                yield Touch(file, spans, "read")
        is_file_tool = files and words & (_EDITING | _READING)
        if not is_file_tool or files[0].endswith((".log", ".txt", ".out")):
            from skillforge_runtime.touches.tracebacks import frames_in

            yield from frames_in(checkout, output, (folder,))


def _words_of(name: str) -> set[str]:
    """`mcp__files__read_file` and `ReadFile` both hold "read" and "file"."""
    name = name.rpartition("__")[2]
    if name.isupper():
        name = name.lower()
    spaced = "".join(f" {c}" if c.isupper() else c if c.isalpha() else " " for c in name)
    return set(spaced.lower().split())


def _integer(value: object) -> int | None:
    if isinstance(value, str):
        digits = number(value[:20].removeprefix("-"))
        return digits and (-digits if value[0] == "-" else digits)
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e9:
        return int(value)
    return None


def _lines_read(checkout: RepoFiles, file: str, arguments: _Arguments) -> Spans | None:
    first, last = arguments.integer(*_FIRST), arguments.integer(*_LAST)
    if len(pair := arguments.items("viewrange", "lines", "linerange", "range")) == 2:
        first, last = map(_integer, pair)
    if tail := arguments.integer("tail"):
        first = -tail
    count = arguments.integer(*_COUNT)
    if not (first or last or count) or not (total := len(checkout.lines(file))):
        return None
    first = max(1, total + first + 1 if first and first < 0 else first or 1)
    if not last or last < 0:
        last = first + count - 1 if count and count > 0 else total
    last = min(last, total)
    if (first, last) == (1, total):
        return None
    return ((first, last),) if first <= last else ()


def _edits(
    checkout: RepoFiles, file: str, arguments: _Arguments, *, appends: bool
) -> Iterator[Touch]:
    from skillforge_runtime.touches.diffs import replacement_spans, touch_of_update

    if diff := arguments.text("diff", "patch"):
        yield touch_of_update(checkout, file, diff.split("\n"))
        return
    for edit in [_Arguments(each) for each in arguments.items("edits")] or [arguments]:
        old = edit.text(*_OLD)
        new = edit.text(*_NEW, *(("content", "text") if appends else ()))
        spans = None
        if old or new:
            everywhere = bool(edit.values.get("replaceall") or edit.values.get("allowmultiple"))
            everywhere |= (edit.integer("expectedreplacements") or 1) > 1
            lines = checkout.lines(file)
            spans = replacement_spans(lines, old or "", new or "", everywhere=everywhere)
        if spans is None and (line := edit.integer("insertline", *_FIRST)) and line > 0:
            spans = ((line, max(line, edit.integer(*_LAST) or line)),)
        yield Touch(file, spans or None, "edit")
