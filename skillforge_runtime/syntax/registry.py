"""The `Syntax` for a path. Each is imported when first needed, so none slows another's users."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.syntax.protocol import Syntax


def syntax_of(path: str) -> Syntax:
    if path.endswith((".py", ".pyi", ".pyw")):
        from skillforge_runtime.syntax.python import PythonSyntax

        return PythonSyntax()
    from skillforge_runtime.syntax.plain_text import PlainText

    return PlainText()
