"""Go's part of what it shares with JavaScript."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from pytest_skillforge.languages.braces.dialect import Form
from pytest_skillforge.languages.braces.nodes import action_of, called_name, parsed
from pytest_skillforge.languages.go import imports, variables
from pytest_skillforge.languages.probes import SWITCH_VARIABLE
from pytest_skillforge.languages.protocol import Project
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.go import receiver_of
from skillforge_runtime.syntax.trees.grammar import parts_of, text_of

_FAILING = "if ON { panic(MESSAGE) }; "
_FORMS: dict[Form, tuple[str, str]] = {
    "never": ("((", ") && !(ON))"),
    "always": ("((", ") || ON)"),
    "skip": ("if !(ON) { ", " }"),
    "fail": (_FAILING, ""),
    "fail instead": (_FAILING, ""),
}
_AN_ERROR = re.compile(r"err\b|Err[A-Z]|\w+\.Err[A-Z]|errors\.|fmt\.Errorf|&?\w+Error\{")
_MODULE = re.compile(rb'(?m)^(?:\xef\xbb\xbf)?module\s+"?([^\s"]+)')


class GoDialect:
    suffixes: Sequence[str] = (".go",)
    endings: tuple[str, ...] = (".go",)
    is_typed = True
    fences = frozenset({"go", "golang"})
    forms = _FORMS
    appendix = ""
    contexts: Sequence[tuple[str, str]] = ()
    everyday = frozenset(
        """
        _ any append bool byte cap clear close comparable complex complex128 complex64 copy delete
        error float32 float64 imag int int16 int32 int64 int8 len make max min new panic print
        println real recover rune string uint uint16 uint32 uint64 uint8 uintptr
        Bytes Close Contains Error Errorf Fprintf HasPrefix HasSuffix Join Len Lock New Read Split
        Sprintf String TrimSpace Unlock Write WriteByte WriteString
        """.split()  # noqa: SIM905
    )
    mutators = re.compile("clear|copy|delete|Add|Delete|Insert|Push|Reset|Sort|Store|Strings|Slice")
    waits = re.compile("close|R?Lock|R?Unlock|Done|Wait|Signal|Broadcast|cancel")
    constructor = re.compile(r"^[nN]ew([A-Z]\w*)?$")

    variables_of = staticmethod(variables.variables_of)
    is_reference = staticmethod(variables.is_reference)
    without_unused = staticmethod(variables.without_unused)
    with_import = staticmethod(imports.with_import)
    usual_import = staticmethod(imports.usual_import)
    imports = staticmethod(imports.imports_in)

    def is_on(self, number: int, first: int) -> str:
        return f'skillforgeProbe{first} == "{number}"'

    def with_switch(self, file: SourceFile, first: int) -> bytes:
        clause = next(it for it in parsed(file).root.children if it.type == "package_clause")
        head, rest = file.content[: clause.end_byte], file.content[clause.end_byte :]
        switch = f'\nvar skillforgeProbe{first} = skillforgeOS.Getenv("{SWITCH_VARIABLE}")\n'
        return head + b'; import skillforgeOS "os"' + rest + switch.encode()

    def is_refusal(self, statement: Node) -> bool:
        if statement.type == "return_statement":
            values = [value for it in parts_of(statement) for value in parts_of(it)]
            return any(_AN_ERROR.match(text_of(it)) for it in values[-1:])
        return called_name(action_of(statement)) == "panic"

    def is_implied(self, file: SourceFile, name: str) -> bool:
        return False

    def paths_of(self, module: str, importer: str, project: Project) -> Sequence[str]:
        folders = {
            posixpath.normpath(f"{folder}/{module.removeprefix(name)}".strip("/"))
            for folder, name in _modules(project)
            if f"{module}/".startswith(f"{name}/")
        }
        return [it for it in project.source_paths if _folder_of(it) in folders] if folders else []

    def package_of(self, path: str, project: Project) -> Sequence[str]:
        folder = _folder_of(path)
        others = (it for it in project.source_paths if it != path and _folder_of(it) == folder)
        return [path, *others]

    def receiver(self, function: Node) -> str:
        return receiver_of(function)[0]


def _folder_of(path: str) -> str | None:
    return (posixpath.dirname(path) or ".") if path.endswith(".go") else None


def _modules(project: Project) -> Iterator[tuple[str, str]]:
    """The folder and name of each."""
    for path in project.tree.paths:
        if f"/{path}".endswith("/go.mod") and (
            it := _MODULE.search(project.tree.read(path) or b"")
        ):
            yield posixpath.dirname(path), it[1].decode(errors="replace")
