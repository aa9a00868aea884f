"""Walking a shell script: its folder and variables, and what each of its commands touches."""

import os
from _collections_abc import Iterator

from skillforge_runtime.base.limits import CHARACTER_LIMIT
from skillforge_runtime.touches.repo_files import MAX_FILES, RepoFiles
from skillforge_runtime.touches.shell_parser import (
    UNKNOWN,
    Command,
    Pipeline,
    parse_script,
    split_options,
    unescaped,
)
from skillforge_runtime.touches.touch import Touch, UnsupportedPattern, number, spans_of
from skillforge_runtime.touches.tracebacks import frames_in
from skillforge_runtime.touches.viewers import Flow, is_extended, sed_arguments, view_of
from skillforge_runtime.touches.wrappers import found_by, program_of, unwrapped, with_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.touches.touch import Action

_MAX_COMMANDS = 200
_MAX_SCRIPTS = 10
_SHELLS = ("bash", "sh", "zsh", "dash", "powershell", "pwsh", "cmd")
_SEARCHERS = ("grep", "egrep", "fgrep", "rg", "ag", "ack", "ugrep", "findstr", "select-string")


def touches_of_script(
    checkout: RepoFiles, cwd: str, script: str | list[str], output: str
) -> Iterator[Touch]:
    """`script` is shell text, or the words of one command."""
    shell = _Shell(checkout, cwd, output)
    if isinstance(script, str):
        shell.read(script)
    else:
        command = Command()
        command.words = script
        shell.walk([[command]])
    yield from shell.touches
    yield from frames_in(checkout, output, tuple(dict.fromkeys(reversed(shell.visited))))


class _Shell:
    def __init__(self, checkout: RepoFiles, cwd: str, output: str) -> None:
        self.checkout = checkout
        self.output = output
        self.cwd = self.previous_cwd = cwd
        self.visited = [cwd]
        self.variables: dict[str, list[str]] = {}
        self.written: dict[str, str] = {}  # scratch files, which a later command may apply or run
        self.touches: list[Touch] = []
        self.commands_left = _MAX_COMMANDS
        self.scripts_left = _MAX_SCRIPTS

    def read(self, script: str) -> None:
        self.scripts_left -= 1
        if self.scripts_left >= 0:
            self.walk(parse_script(script[:CHARACTER_LIMIT]))

    def walk(self, pipelines: list[Pipeline]) -> None:
        for pipeline in pipelines:
            flow = Flow()
            for command in pipeline:
                self.commands_left -= 1
                if self.commands_left < 0:
                    return
                flow = self._command(command, flow)
            self.touches += flow.reads(self.checkout)

    def _command(self, command: Command, flow: Flow) -> Flow:
        written = self._expanded(command.words)
        if command.input_text is not None:
            flow = Flow(text=command.input_text)
        elif written[:1] == ["xargs"]:
            written, flow = with_names(written, (flow.text or "").split()), Flow()
        elif command.input_file:
            flow = self._opened(self._expanded([command.input_file]))
        if written[:1] == ["find"] and "-exec" in written:
            written = with_names(written, found_by(written[1 : written.index("-exec")]))
        words, variables, folder = unwrapped(written)
        program, arguments = program_of("".join(words[:1])), words[1:]
        if program in ("cd", "pushd", "popd", "set-location", "chdir"):
            self._enter("-" if program == "popd" else "".join(arguments[-1:]) or "~")
            return Flow()
        outer = self.cwd, self.previous_cwd
        if folder:
            self._enter(folder)
        self.walk(command.subshell)
        if not words:
            self.variables |= {name: [value] for name, value in variables.items()}
        flow = self._program(program, arguments, flow)
        self.cwd, self.previous_cwd = outer
        if command.output_file is None:
            return flow
        self._write(self._expanded([command.output_file]), flow.text, appends=command.appends)
        return Flow()

    def _program(self, program: str, words: list[str], flow: Flow) -> Flow:
        if program in ("sed", "gsed", "perl") and self._edited_in_place(program, words):
            return Flow()
        if view := view_of(program, words):
            operands, choose = view
            if choose is None:
                return self._opened(operands) if operands and program != "tr" else flow
            if not operands:
                return flow.narrowed(self.checkout, choose, self.output)
            sources = [self._opened(operands)]
            if program in ("head", "tail"):  # these count each file anew
                sources = [Flow([part]) for part in sources[0].parts]
            flows = [source.narrowed(self.checkout, choose, self.output) for source in sources]
            return Flow([part for each in flows for part in each.parts])
        if program in ("echo", "printf"):
            joint = "\n" if words[:1] == ["%s\\n"] else " "
            printed = (word for word in words if word not in ("-e", "-n", "%s\\n"))
            return Flow(text=unescaped(joint.join(printed)))
        if program == "find":
            return Flow(text="\n".join(found_by(words)))
        if program == "ls":
            return Flow(text="\n".join(split_options(words)[1]))
        if program == "git":
            return self._git(words, flow)
        if program == "tee":
            options, operands = split_options(words)
            self._write(operands, flow.text, appends=("-a", "") in options)
            return flow
        if program in _SEARCHERS:
            self._search(words, flow)
        elif program in ("apply_patch", "applypatch"):
            self._patch("".join(words[:1]) or flow.text, "edit")
        elif program == "patch":
            self._apply(words, flow)
        elif program == "diff":
            self._patch(self.output, "read")
        elif program in ("cp", "mv", "set-content", "out-file"):
            operands = split_options(words)[1]
            self._write(operands[-1:] if program in ("cp", "mv") else words, None, appends=False)
        elif program == "for" and words[1:2] == ["in"]:
            self.variables[words[0]] = [
                f"{self.checkout.root}/{file}" for file in self._files(words[2:])
            ]
        elif program in _SHELLS:
            self._nested_shell(words, flow)
        elif program.rstrip("0123456789.") in ("python", "py"):
            self._python(words, flow)
        return Flow(text="")  # output of its own, which is no file's

    def _expanded(self, words: list[str]) -> list[str]:
        """With variables filled in. A loop's variable gives a word for each of its values."""
        expanded: list[str] = []
        for word in words:
            choices = [""]
            for position, piece in enumerate(word.split("\0")):
                values = [piece]
                if position % 2:
                    values = [self.cwd] if piece == "PWD" else self.variables.get(piece, [UNKNOWN])
                choices = [start + value for start in choices for value in values][:MAX_FILES]
                if sum(map(len, choices)) > CHARACTER_LIMIT:
                    choices = [UNKNOWN]
                    break
            expanded += choices
            if not self.checkout.spend(sum(map(len, choices)) // 100) and "\0" in word:
                break
        return expanded

    def _enter(self, folder: str) -> None:
        if folder == "-":
            target = self.previous_cwd
        elif "\0" in folder:  # nearly always some way of saying "the repository"
            target = self.checkout.folder(folder.rpartition("\0")[2].lstrip("/"))
        else:
            target = self.checkout.folder(folder, self.cwd)
            # A host may name the folder that the command ended in, not the one it began in.
            step = target.removeprefix(self.cwd)
            if self.visited == [self.cwd] and self.cwd.endswith(step) and self._is_missing(target):
                target = self.cwd
        self.previous_cwd, self.cwd = self.cwd, target
        self.visited.append(target)

    def _is_missing(self, folder: str) -> bool:
        """A container's folder cannot be looked at from here."""
        return os.path.isdir(self.cwd) and not os.path.isdir(folder)

    def _files(self, words: list[str]) -> list[str]:
        rooted = [word.removeprefix(f"{UNKNOWN}/") for word in words]  # $REPO/src/x.py
        return self.checkout.expand(rooted, self.cwd)

    def _opened(self, words: list[str]) -> Flow:
        flow = Flow([(file, None) for file in self._files(words)])
        if words:
            flow.text = self.written.get(self.checkout.folder(words[0], self.cwd))
        return flow

    def _text_of(self, flow: Flow) -> str:
        if flow.text is not None or not flow.files:
            return flow.text or ""
        return "\n".join(self.checkout.lines(flow.files[0]))[:CHARACTER_LIMIT]

    def _write(self, targets: list[str], text: str | None, *, appends: bool) -> None:
        if text is not None and targets:
            self.written[self.checkout.folder(targets[0], self.cwd)] = text
        for file in self._files(targets):
            spans = None
            if appends and (lines := self.checkout.lines(file)):
                added = (text or "").removesuffix("\n").split("\n")
                count = len(added) if lines[-len(added) :] == added else 1
                spans = ((len(lines) - count + 1, len(lines)),)
            self.touches.append(Touch(file, spans, "edit"))

    def _edited_in_place(self, program: str, words: list[str]) -> bool:
        flags, script, operands = sed_arguments(words)
        if flags.isdisjoint(("-i", "--in-place")):
            return False
        from skillforge_runtime.touches.sed import changed_by_sed

        extended = program == "perl" or is_extended(flags)
        files = self._files(operands)
        for file in files:
            try:
                changed = changed_by_sed(script, self.checkout.lines(file), extended=extended)
            except UnsupportedPattern:
                changed = set()
            if changed or len(files) == 1:
                self.touches.append(Touch(file, spans_of(changed) or None, "edit"))
        return True

    def _search(self, words: list[str], flow: Flow) -> None:
        from skillforge_runtime.touches.searches import hits_in, searched_paths

        paths = searched_paths(words)
        if paths or (paths is not None and (flow.files or flow.text is None)):
            files = self._files(paths) or flow.files
            revisions = [it for it in paths[:3] if not self.checkout.resolve(it, self.cwd)]
            self.touches += hits_in(self.checkout, self.output, (self.cwd,), files[:3], revisions)

    def _patch(self, text: str | None, action: "Action") -> None:
        from skillforge_runtime.touches.diffs import touches_of_patch

        self.touches += touches_of_patch(self.checkout, self.cwd, text or "", action)

    def _apply(self, words: list[str], flow: Flow) -> None:
        options, operands = split_options(words, "-p -i --input -d --directory")
        named = dict(options)
        if named.keys().isdisjoint(("--check", "--stat", "--dry-run")):
            source = named.get("-i") or named.get("--input")
            if source or (flow.text is None and not flow.files):
                flow = self._opened([source] if source else operands[-1:])
            self._patch(self._text_of(flow), "edit")
            for line in self.output.split("\n")[:MAX_FILES]:
                if line.startswith("patching file "):
                    self._write([line[14:].strip("'")], None, appends=False)

    def _git(self, words: list[str], flow: Flow) -> Flow:
        at = 0
        while at < len(words) and words[at].startswith("-"):
            if words[at] == "-C":
                self._enter("".join(words[at + 1 : at + 2]))
            at += 2 if words[at] in ("-C", "-c") else 1
        verb, words = "".join(words[at : at + 1]), words[at + 1 :]
        options, operands = split_options(words, "-L")
        if verb in ("show", "cat-file") and (blobs := [each for each in operands if ":" in each]):
            names = [blob.partition(":")[2] for blob in blobs]
            rooted = [name if name[:1] == "." else f"{self.checkout.root}/{name}" for name in names]
            return self._opened(rooted)
        span, _, logged = dict(options).get("-L", "").partition(":")
        if verb == "blame" or (verb == "log" and span and logged):
            flow = self._opened([logged] if verb == "log" else operands[-1:])
            start, _, end = span.partition(",")
            if not (first := number(start)):
                return flow
            last = first + (number(end[1:]) or 1) - 1 if end[:1] == "+" else number(end)
            return flow.narrowed(
                self.checkout, lambda lines: range(1, len(lines) + 1)[first - 1 : last], ""
            )
        if verb in ("diff", "show", "log", "stash", "format-patch"):
            self._patch(self.output, "read")
        elif verb in ("apply", "am"):
            self._apply(words, flow)
        elif verb == "grep":
            self._search(words, Flow())
        elif verb in ("checkout", "restore") and ("--staged", "") not in options:
            self._write(operands, None, appends=False)
        return Flow()

    def _nested_shell(self, words: list[str], flow: Flow) -> None:
        for at, word in enumerate(words):
            if word.lower() in ("-command", "/c"):
                return self.read(" ".join(words[at + 1 :]))
            if word[:1] == "-" and word[1:2] != "-" and word.endswith("c"):
                return self.read("".join(words[at + 1 : at + 2]).replace(UNKNOWN, "$UNKNOWN"))
        return self.read(self._opened(words[-1:]).text or flow.text or "")

    def _python(self, words: list[str], flow: Flow) -> None:
        options, operands = split_options(words, "-c -m -W -X")
        code = dict(options).get("-c") or self._opened(operands[:1]).text or flow.text or ""
        if "open(" in code or "Path(" in code:
            from skillforge_runtime.touches.inline_python import touches_of_snippet

            self.scripts_left -= 1
            if self.scripts_left >= 0:
                self.touches += touches_of_snippet(self.checkout, self.cwd, code.replace("\0", ""))
