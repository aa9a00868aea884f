"""Definitions and fingerprints of source files."""

from skillforge_runtime import _lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.syntax.fingerprint import (
        detail_of,
        digest_of,
        fingerprint_from,
        similarity,
        sketch_of,
    )
    from skillforge_runtime.syntax.protocol import Entity, Syntax, innermost
    from skillforge_runtime.syntax.sources import SourceFile, SourceFiles, source_file
else:
    __getattr__ = _lazy_exports(__name__, "protocol", "sources", "fingerprint")

# The tree-sitter grammar for each file ending.
DIALECTS = {
    "go": "go",
    **dict.fromkeys(("js", "mjs", "cjs", "jsx"), "javascript"),
    **dict.fromkeys(("ts", "mts", "cts"), "typescript"),
    "tsx": "tsx",
}
SCRIPT_EXTENSIONS = tuple(f".{it}" for it in DIALECTS if it != "go")


def syntax_of(path: str) -> "Syntax":
    """The `Syntax` for a path. Each is imported on first use, so none slows the others."""
    if path.endswith((".py", ".pyi", ".pyw")):
        from skillforge_runtime.syntax.python import PythonSyntax

        return PythonSyntax()
    if "." in path and (dialect := DIALECTS.get(path.rpartition(".")[2])):
        from skillforge_runtime.syntax.trees import GoSyntax, JavaScriptSyntax

        return GoSyntax(dialect) if dialect == "go" else JavaScriptSyntax(dialect)
    from skillforge_runtime.syntax.plain_text import PlainText

    return PlainText()
