"""The `Syntax` of the languages that tree-sitter parses. It is loaded only to parse."""

from _collections_abc import Callable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.syntax.protocol import Entity, Statement

_LONGEST_WRITTEN_LINES = 250  # on average


class TreeSyntax:
    comment = "//"
    fingerprint_version = "2"

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect

    def decode(self, source: bytes) -> str:
        return source.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def is_name(self, name: str) -> bool:
        return name.split() == [name]

    def entities(self, path: str, source: bytes) -> "list[Entity] | None":
        from skillforge_runtime.syntax.trees.parsing import parse_as

        parsed = parse_as(self.dialect, source)
        return parsed.entities(path) if parsed.is_sound else None

    def guess_entities(self, path: str, source: bytes) -> "list[Entity]":
        from skillforge_runtime.syntax.trees.parsing import parse_as

        return parse_as(self.dialect, source).entities(path)

    def scan_names(self, source: bytes) -> set[str]:
        import re

        text = self.decode(source)
        words = {*re.findall(r"#?[\w$]+", text), *re.findall(r"""['"]([\w$-]+)['"]""", text)}
        return words | {"default"} if "exports" in words else words

    def statements(self, source: bytes, name: str) -> "list[Statement] | None":
        from skillforge_runtime.syntax.trees.normaliser import normalised
        from skillforge_runtime.syntax.trees.parsing import parse_as

        return normalised(parse_as(self.dialect, source), name)


class GoSyntax(TreeSyntax):
    def is_test_file(self, path: str, read: Callable[[str], bytes]) -> bool:
        return path.endswith("_test.go")

    def is_left_out(self, path: str, source: bytes) -> bool:
        import re

        header = source.partition(b"\npackage ")[0]
        return any(it.startswith(("_", ".")) for it in path.split("/")) or bool(
            re.search(rb"(?m)^// Code generated .* DO NOT EDIT|^//go:build ignore\b", header)
        )


class JavaScriptSyntax(TreeSyntax):
    """With TypeScript and JSX."""

    def is_test_file(self, path: str, read: Callable[[str], bytes]) -> bool:
        import re

        *folders, name = path.split("/")
        if "__tests__" in folders or re.search(r"\.(test|spec|test-d|cy|e2e(-spec)?)\.\w+$", name):
            return True
        # Source has such names too: `test-utils.js`, `openapi-spec.ts`.
        is_likely = re.search(r"^tests?[._-]|([_-]test|[_-]spec|Spec|Test)\.\w+$", name)
        return bool(
            (is_likely or {"test", "tests", "spec", "specs"}.intersection(folders))
            and re.search(rb"(?m)^\s*(await )?(describe|suite|it|test)(\.\w+)*\s*[(`]", read(path))
        )

    def is_left_out(self, path: str, source: bytes) -> bool:
        import re

        name = path.rpartition("/")[2]
        return (
            bool(re.search(r"^\.|\.d(\.\w+)?\.[cm]?ts$|[.-]min\.[cm]?js$|\.bundle\.js$", name))
            or source.rstrip().rpartition(b"\n")[2].startswith(b"//# sourceMappingURL=")
            or len(source) > _LONGEST_WRITTEN_LINES * (source.count(b"\n") + 4)
        )
