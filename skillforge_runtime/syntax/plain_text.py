"""The `Syntax` of every file in no language that we know: lines of words, and no definitions."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from skillforge_runtime.syntax.protocol import Entity, Statement


class PlainText:
    comment = ""
    fingerprint_version = "1"

    def is_test_file(self, path: str, read: "Callable[[str], bytes]") -> bool:
        return False

    def is_left_out(self, path: str, source: bytes) -> bool:
        return False

    def decode(self, source: bytes) -> str:
        from skillforge_runtime.base.text import decode_text

        return decode_text(source)

    def is_name(self, name: str) -> bool:
        return name.split() == [name]

    def entities(self, path: str, source: bytes) -> "list[Entity]":
        return []

    guess_entities = entities

    def scan_names(self, source: bytes) -> set[str]:
        return set()

    def statements(self, source: bytes, name: str) -> "list[Statement] | None":
        """One for each line. A named function exists for as long as its name is in the text."""
        import re

        from skillforge_runtime.syntax.protocol import Statement

        text = self.decode(source)
        if name:
            word = re.escape(name.rpartition(".")[2])
            return [] if re.search(rf"(?a)(?<!\w){word}(?!\w)", text) else None
        return [Statement(words) for line in text.split("\n") if (words := line.split())]
