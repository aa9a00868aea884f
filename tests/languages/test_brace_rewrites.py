"""What a model is shown of Go, JavaScript and TypeScript, and how its reply is put in."""

import codecs

import pytest

from pytest_skillforge.languages.registry import apply_edits, language_for
from pytest_skillforge.languages.units import LineEdit, UnusableRewrite
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile
from support.braces import code, file_of, project_of, unit_in

GO = """
    import (
      "fmt"
      "strings"

      "example.com/m/lib"
    )

    // Name is for people.
    func Name(a string) string {
      return strings.TrimSpace(a)
    }

    var other = fmt.Sprint(lib.X)
"""
TS = """
    import { trim } from "./text";

    export class Tag {
      name(a: string): string {
        return trim(a);
      }
    }
"""


def rewritten(file, name, reply):
    edits = language_for(file.path).edits_from(f"```\n{reply}\n```", [unit_in(file, name)])
    return apply_edits(edits)[file.path]


@pytest.mark.parametrize(
    ("path", "reply", "changes"),
    [
        pytest.param(
            "a.go",
            "func Name(a string) string {\n    if true {\n        a = path.Base(a)\n    }\n}",
            {
                '"strings"': '"path"',
                "return strings.TrimSpace(a)": "if true {\n\t\ta = path.Base(a)\n\t}",
            },
            id="a standard package comes and one goes, and spaces become tabs",
        ),
        pytest.param(
            "a.go",
            'package m\nimport ("fmt"; "a.org/b"; "a.org/unused")\n'
            "func Name(a string) string { return strings.Trim(b.Of(a)) }",
            {'\t"example': '\t"a.org/b"\n\t"example', "TrimSpace(a)": "Trim(b.Of(a))"},
            id="only the new imports that it uses",
        ),
        pytest.param(
            "a.go",
            "func Name(a string) string {\n\treturn cut(a)\n}\n\nvar other = 1\nfunc idle() {}\n"
            "func cut(a string) string {\n\treturn strings.Title(a)\n}",
            {
                "strings.TrimSpace": "cut",
                "// Name": "func cut(a string) string {\n\treturn strings.Title(a)\n}\n\n// Name",
            },
            id="only the new helpers that it uses",
        ),
        pytest.param(
            "a.go",
            "return strings.TrimSpace(`\n  a`)",
            {"TrimSpace(a)": "TrimSpace(`\n  a`)"},
            id="a body alone, whose strings are not indented",
        ),
        pytest.param(
            "a.ts",
            'import { pad } from "./text";\n\nname(a: string): string {\n  return pad(trim(a));\n}',
            {"{ trim }": "{ trim, pad }", "trim(a)": "pad(trim(a))"},
            id="an import and a method",
        ),
        pytest.param(
            "a.ts",
            'import os from "node:os";\nconst name = (a: string) => a + os.EOL;',
            {'{ trim } from "./text"': 'os from "node:os"', "trim(a)": "a + os.EOL"},
            id="an arrow function",
        ),
        pytest.param(
            "a.ts",
            "class Tag {\n  name(a) {\n    return this.#cut(a);\n  }\n"
            "  #cut(a) {\n    return trim(a);\n  }\n}",
            {
                "trim(a)": "this.#cut(a)",
                "  name(": "  #cut(a) {\n    return trim(a);\n  }\n\n  name(",
            },
            id="a class with a new method",
        ),
    ],
)
@pytest.mark.parametrize("saved", ["plain", "with a BOM and CRLF"])
def test_a_reply_is_put_in_with_what_it_needs(path, reply, changes, saved):
    def save(text):
        return (
            text.encode()
            if saved == "plain"
            else codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()
        )

    text, name = (code(path, GO), "Name") if path == "a.go" else (code(path, TS), "Tag.name")
    result = rewritten(SourceFile(path, save(text)), name, reply)
    for old, new in changes.items():
        text = text.replace(old, new)
    assert result == save(text)


@pytest.mark.parametrize(
    ("before", "after"),
    [("", 'import "sort"\n\n'), ('import "os"\n\n', 'import (\n  "os"\n  "sort"\n)\n\n')],
)
def test_go_gets_an_import_however_few_it_has(before, after):
    file = file_of("a.go", before + "func f() {\n  os.Exit(0)\n}")
    at = len(file.lines)
    spliced = language_for("a.go").splice(file, [LineEdit(at, at - 1, ("\tsort.Ints(nil)",))])
    assert spliced.decode() == code("a.go", after + "func f() {\n  os.Exit(0)\n  sort.Ints(nil)\n}")


def test_an_import_that_jsx_needs_stays():
    file = file_of("a.jsx", 'import React from "react";\nfunction F() {\n  React.useId();\n}')
    assert b"import React" in rewritten(file, "F", "return <p />;")


def test_a_property_is_not_taken_for_a_label():
    file = file_of("a.ts", "const visitor = {\n  node: (a) => {\n    g(a);\n  },\n};")
    assert rewritten(file, "visitor.node", "node: (a) => {\n  g(a);\n}") == file.content


def test_a_block_is_not_given_as_a_whole_function():
    file = file_of("a.go", "func f() {\n  g()\n  h()\n}")
    block = language_for("a.go").block(file, EntityId("a.go::f"), (4, 4))
    with pytest.raises(UnusableRewrite, match="only the missing lines"):
        language_for("a.go").edits_from("```go\nfunc f() {\n\tg()\n}\n```", [block])


@pytest.mark.parametrize(
    "text", ["function f() { g(); }", "const f = (a) =>\n  g(a);", "function f() {\n  g(); }"]
)
def test_a_body_that_shares_a_line_is_no_unit(text):
    assert unit_in(file_of("a.js", text), "f") is None


def outlines(files, name, masked=()):
    units = [unit_in(files[0], it) for it in (name, *masked)]
    return language_for(files[0].path).look_up(units[:1], units, project_of(*files))


def test_a_go_lookup_covers_the_package_and_what_it_imports():
    files = [
        file_of(
            "a.go",
            """
            import (
              "sort"

              "example.com/m/lib"
            )

            func (s *Shop) Add(name string) Mode {
              s.items[name] = Item{Name: lib.Clean(name)}
              sort.Strings(nil)
              return Fast
            }
            """,
        ),
        file_of(
            "types.go",
            """
            type Mode int

            const (
              Slow Mode = iota
              Fast
            )

            // Item is for sale. It is small.
            type Item struct {
              Name  string
              Price int // in cents
            }

            type Shop struct {
              base
              open bool
            }

            type base struct {
              items map[string]Item
            }
            """,
        ),
        file_of("lib/lib.go", "package lib\nfunc Clean(a string) string { return secret }"),
        file_of("other/lib.go", "package other\nfunc Clean() {}\nconst Fast = 1"),
    ]
    assert outlines(files, "Shop.Add").outlines == {
        "a.go": 'import "example.com/m/lib"',
        "lib/lib.go": "func Clean(a string) string",
        "types.go": code(
            "",
            """
            type Mode int
            const Fast Mode
            type Item struct {  // Item is for sale.
              Name string
              Price int
            }
            type Shop struct { ... }
            type base struct {
              items map[string]Item
            }
            """,
        ).strip(),
    }


def test_a_typescript_lookup_follows_imports_and_base_classes():
    files = [
        file_of(
            "src/a.ts",
            """
            import { Base, type Quote } from "./index.js";

            export class Shop extends Base {
              quote(): Quote {
                return { cents: this.rate };
              }
            }
            """,
        ),
        file_of("src/index.ts", 'export * from "./base.js";'),
        file_of(
            "src/base.ts",
            """
            export interface Quote { cents: number; note?: string }
            export class Base {
              constructor(protected rate: number) {}
            }
            """,
        ),
    ]
    assert outlines(files, "Shop.quote").outlines == {
        "src/base.ts": "interface Quote {\n  cents: number\n  note?: string\n}\n"
        "class Base {\n  protected rate: number\n  ... }",
    }


def test_a_lookup_holds_no_masked_line():
    text = """
        const table = { first() {
          return secret;
        } };
        class Shop {
          constructor() {
            this.rate = secret;
          }
          open() {
            const limit = secret;
            const inner = () => {
              return [limit, table, this.rate];
            };
          }
        }
    """
    files = [file_of("a.js", text)]
    assert "const limit = secret" in str(outlines(files, "Shop.open.inner"))
    assert "secret" not in str(
        outlines(files, "Shop.open.inner", ["Shop.constructor", "Shop.open"])
    )


def test_families_share_a_signature_a_base_or_a_first_word():
    def families(file, name):
        found = language_for(file.path).families_of(EntityId.of(file.path, name), project_of(file))
        return {it.label: [member.name for member in it.members] for it in found if it.members}

    go = "func (a A) Set(x int) {}\nfunc (b *B) Set(y int) {}\nfunc (c C) Set(x string) {}"
    assert families(file_of("a.go", go), "A.Set") == {"`Set` methods": ["B.Set"]}
    js = "class A extends N { run() {} }\nclass B extends N { run() {} }\nclass C { run() {} }"
    assert families(file_of("a.js", js), "A.run") == {"`run` methods of N classes": ["B.run"]}
    js = "function readA() { g({ x }) }\nfunction readB() {}\nfunction ready() { g() }"
    assert families(file_of("a.js", js), "readA") == {
        "`read*` functions beside it": ["readB"],
        "functions that call `g`": ["ready"],
    }
