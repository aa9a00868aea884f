"""The `Syntax` of the languages that tree-sitter parses. It is loaded only to parse."""

from _collections_abc import Callable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.syntax.protocol import Entity, Statement

_LONGEST_WRITTEN_LINES = 250  # on average
# The hook scans each file that an agent reads, and `re` is slow to import.
_MARKS = b"=:(<{},)[\n"
_ONLY_NAMES_AND_MARKS = bytes(
    c if c > 127 or chr(c).isalnum() or c in b"_$#-" + _MARKS else 32 for c in range(256)
)
_DECLARES = frozenset({b"function", b"class", b"interface", b"type", b"enum", b"namespace"})
_DECLARES |= {b"const", b"let", b"var", b"export"}
_BEFORE_A_METHOD = frozenset({b"\n", b"{", b"}", b",", b")", b"[", b"async", b"get", b"set"})
_BEFORE_A_METHOD |= {b"static", b"public", b"private", b"protected", b"override", b"abstract"}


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

    def statements(self, source: bytes, name: str) -> "list[Statement] | None":
        from skillforge_runtime.syntax.trees.normaliser import normalised
        from skillforge_runtime.syntax.trees.parsing import parse_as

        return normalised(parse_as(self.dialect, source), name)


class GoSyntax(TreeSyntax):
    def is_test_file(self, path: str, read: Callable[[str], bytes]) -> bool:
        return path.endswith("_test.go")

    def scan_names(self, source: bytes) -> set[str]:
        """Also `Type.Method`."""
        names = {
            word
            for before, word, after in _in_threes(source)
            if before in (b"func", b"type", b"var")
            or after in (b"=", b":")
            or (before == b"\n" and after not in (b"(", b"\n"))  # in a group of declarations
        }
        for rest in source.split(b"\nfunc (")[1:]:
            receiver, _, rest = rest[:300].partition(b")")
            owner = b"".join(receiver.partition(b"[")[0].replace(b"*", b" ").split()[-1:])
            name = rest.partition(b"(")[0].strip()
            names |= {name, owner + b"." + name}
        return _as_text(names)

    def is_left_out(self, path: str, source: bytes) -> bool:
        import re

        header = source.partition(b"\npackage ")[0]
        return any(it.startswith(("_", ".")) for it in path.split("/")) or bool(
            re.search(rb"(?m)^// Code generated .* DO NOT EDIT|^//go:build ignore\b", header)
        )


class JavaScriptSyntax(TreeSyntax):
    """With TypeScript and JSX."""

    def scan_names(self, source: bytes) -> set[str]:
        names = {
            word
            for before, word, after in _in_threes(source)
            if before in _DECLARES
            or after in (b"=", b":")
            or (after in (b"(", b"<") and before in _BEFORE_A_METHOD)
        }
        return _as_text(names | {b"default"} if b"exports" in names else names)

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
            or bool(re.search(r"\.stories\.\w+$|-\d+\.\d+\.\d+\.js$", name))
            or bool(re.match(rb"/\*!(?:(?!\*/).){0,200}\bv\d+\.\d+\.\d", source, re.S))  # a library
            or source.rstrip().rpartition(b"\n")[2].startswith(b"//# sourceMappingURL=")
            or len(source) > _LONGEST_WRITTEN_LINES * (source.count(b"\n") + 4)
        )


def _in_threes(source: bytes) -> "zip[tuple[bytes, bytes, bytes]]":
    text = b"\n" + source.removeprefix(b"\xef\xbb\xbf").translate(_ONLY_NAMES_AND_MARKS) + b"\n"
    for mark in _MARKS:
        text = text.replace(bytes([mark]), b" %c " % mark)
    tokens = list(filter(None, text.split(b" ")))
    return zip(tokens, tokens[1:], tokens[2:], strict=False)


def _as_text(names: set[bytes]) -> set[str]:
    texts = (it.decode(errors="ignore") for it in names if it not in _MARKS)
    return set(filter(None, texts))
