"""Reading and adding Go's imports."""

import re

from tree_sitter import Node

from pytest_skillforge.languages.braces.dialect import Import
from pytest_skillforge.languages.braces.nodes import (
    comments_above,
    member_in,
    parsed,
)
from pytest_skillforge.languages.braces.text import line_end_of, replaced, with_line
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import (
    field_text,
    first_line,
    last_line,
    parts_of,
    text_of,
)
from skillforge_runtime.syntax.trees.parsing import walk

# The standard packages in common use whose name means no other: not `rand` or `template`.
_STANDARD = {
    path.rpartition("/")[2]: path
    for path in """
    bufio bytes cmp container/heap container/list context crypto/sha256 encoding/base64
    encoding/binary encoding/csv encoding/hex encoding/json errors fmt io io/fs io/ioutil iter maps
    math math/big math/bits net net/http net/url os os/exec path path/filepath reflect regexp
    runtime slices sort strconv strings sync sync/atomic time unicode unicode/utf16 unicode/utf8
    unsafe
    """.split()  # noqa: SIM905
}


def imports_in(file: SourceFile) -> list[Import]:
    found = []
    for declaration in _declarations(file):
        specs = [it for it in walk(declaration) if it.type == "import_spec"]
        for spec in specs:
            path = _path_of(spec)
            last = re.sub(r"[/.]v\d+$", "", path).rpartition("/")[2]
            name = field_text(spec, "name") or re.sub(r"^go-|[.-]go$|-", "", last)
            node = spec if len(specs) > 1 else declaration
            found += [Import(name, path, "*", node, f"import {text_of(spec)}")] * (name not in "_.")
    return found


def usual_import(reference: Node) -> str:
    member, path = member_in(reference.parent), _STANDARD.get(text_of(reference))
    return f'import "{path}"' if path and member and member[1][:1].isupper() else ""


def with_import(file: SourceFile, statement: str) -> bytes:
    """In the order of `gofmt`, and with the standard packages apart if the file has them so."""
    source, new = file.content, statement.removeprefix("import ")
    path = re.split('["`]', new)[1]
    declaration = next((it for it in _declarations(file) if '"C"' not in text_of(it)), None)
    if declaration is None:
        clause = next(it for it in parsed(file).root.children if it.type == "package_clause")
        return with_line(source, last_line(clause) + 1, f"\n{statement}")
    specs = [it for it in walk(declaration) if it.type == "import_spec"]
    if not specs or first_line(declaration) == first_line(specs[0]):
        pairs = sorted([(path, new), *((_path_of(it), text_of(it)) for it in specs)])
        group = "import (\n" + "".join(f"\t{text}\n" for _, text in pairs) + ")"
        return replaced(source, declaration, group.encode().replace(b"\n", line_end_of(source)))
    alike = [it for it in specs if _is_standard(_path_of(it)) == _is_standard(path)] or specs
    following = next((it for it in alike if _path_of(it) > path), None)
    if following is None:
        return with_line(source, last_line(alike[-1]) + 1, f"\t{new}")
    above = comments_above(source, following)
    return with_line(source, first_line([*above, following][0]), f"\t{new}")


def _declarations(file: SourceFile) -> list[Node]:
    return [it for it in parts_of(parsed(file).root) if it.type == "import_declaration"]


def _path_of(spec: Node) -> str:
    return field_text(spec, "path")[1:-1]


def _is_standard(path: str) -> bool:
    return "." not in path.partition("/")[0]
