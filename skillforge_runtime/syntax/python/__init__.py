"""The `Syntax` of Python. `ast` is slow to import, so it is loaded only to parse."""

from _collections_abc import Callable, Iterable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.syntax.protocol import Entity, Statement


class PythonSyntax:
    comment = "#"
    fingerprint_version = "1"

    def is_test_file(self, path: str, read: Callable[[str], bytes]) -> bool:
        name = path.rpartition("/")[2].rpartition(".")[0]
        if name == "tests":  # Django's apps keep their tests under this name, and Jinja source
            return b"import pytest" in read(path) or b"TestCase" in read(path)
        return name == "conftest" or name.startswith("test_") or name.endswith("_test")

    def is_left_out(self, path: str, source: bytes) -> bool:
        return False

    def decode(self, source: bytes) -> str:
        from importlib.util import decode_source

        try:
            # It looks for `# coding:` in the first two lines, and a lone CR ends none for it.
            return decode_source(source.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
        except (SyntaxError, ValueError, LookupError):  # `import` accepts a stray byte in a comment
            from skillforge_runtime.base.text import decode_text

            return decode_text(source)

    def is_name(self, name: str) -> bool:
        return name.isidentifier()

    def entities(self, path: str, source: bytes) -> "list[Entity] | None":
        from skillforge_runtime.syntax.python.parsing import entities_in

        return entities_in(path, source)

    def guess_entities(self, path: str, source: bytes) -> "list[Entity]":
        from skillforge_runtime.syntax.python.parsing import entities_by_indentation

        return entities_by_indentation(path, self.decode(source))

    def scan_names(self, source: bytes) -> set[str]:
        text = source.decode(errors="replace")
        pieces = text.split("def ")[1:] + text.split("class ")[1:]
        return {
            piece[:200].partition("(")[0].partition(":")[0].partition("[")[0].strip()
            for piece in pieces
        }

    def statements(self, source: bytes, name: str) -> "Iterable[Statement] | None":
        from skillforge_runtime.syntax.python.normaliser import normalised

        return normalised(source, name)
