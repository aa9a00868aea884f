"""Undoing a past fix in Go, JavaScript and TypeScript."""

import re
from types import SimpleNamespace

import pytest

from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.runners.verdict import Failure
from pytest_skillforge.stages.issues.statement import plain_statement
from pytest_skillforge.stages.replay.undo import Undoer
from skillforge_runtime.base import EntityId, TestId
from support.braces import code, file_of, project_of


def undone(path, before, after, today=None, others=()):
    project = project_of(file_of(path, today or after), *others)
    fix = SimpleNamespace(versions=[(file_of(path, before), file_of(path, after))])
    return Undoer(project.tree, project.source_paths).undo(fix).changes[path].decode()


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        pytest.param(
            "a.go",
            "// F does it.\nfunc F(a int) int {\n  return g(a)\n}",
            'import "errors"\n\n// F does it.\n// It refuses zero.\nfunc F(a int) int {\n'
            '  if a == 0 {\n    panic(errors.New("zero"))\n  }\n  return g(a)\n}',
            id="a guard, its import and its documentation",
        ),
        pytest.param(
            "a.go",
            'import "a.org/b"\n\nfunc F(a int) int {\n  return sibling(b.Of(a))\n}',
            "func F(a int) int {\n  return clean(a)\n}\n\n"
            "// clean is the fix.\nfunc clean(a int) int {\n  return a\n}",
            id="a helper goes, and an import and a name of the package return",
        ),
        pytest.param(
            "a.go",
            "func F(a int) {\n  if a > 0 {\n    g(a)\n  }\n}",
            "func F(a int) {\n  if a > 0 {\n    if a < 9 {\n      g(a)\n    }\n  }\n}",
            id="a block is unwrapped",
        ),
        pytest.param(
            "a.ts",
            'import { a } from "./x";\n\nclass T {\n  f(s: string) {\n    return a(s);\n  }\n}',
            'import { a, b } from "./x";\n\nconst END = /}$/;\n\nclass T {\n  f(s: string) {\n'
            "    // Why.\n    return a(b(s, END));\n  }\n}",
            id="a method, with a constant and an imported name",
        ),
        pytest.param(
            "a.js",
            'const x = require("x");\nconst y = require("y");\n\nfunction f() {\n  y(x);\n}',
            'const x = require("x");\n\nfunction f() {\n  Buffer.from(x);\n}',
            id="a require returns",
        ),
    ],
)
def test_the_newest_fix_is_undone_exactly(path, before, after):
    assert undone(path, before, after) == code(path, before)


def test_later_work_and_formatting_stay():
    before = "function f(a) {\n  return g(a, 'x')\n}"
    after = "function f(a) {\n  if (!a) return null\n  return g(a.trim(), 'x')\n}"
    today = 'function f(a) {\n  h();\n  if (!a) return null;\n  return g(a.trim(), "x", 1);\n}'
    expected = 'function f(a) {\n  h();\n  return g(a, "x", 1);\n}\n'
    assert undone("a.js", before, after, today) == expected


def test_a_helper_that_another_file_of_the_package_uses_stays():
    before = "func F(a int) int {\n  return a\n}"
    after = "func F(a int) int {\n  return clean(a)\n}\n\nfunc clean(a int) int {\n  return a\n}"
    assert "func clean" in undone(
        "a.go", before, after, others=[file_of("b.go", "var x = clean(1)")]
    )


def test_statements_follow_the_syntax_and_not_the_lines():
    lines = ["total(a) {", "  const b = [", "    `}", "`, // c", "  ];", "  expect(b).toBe(1)", "}"]
    statements = language_for("a.ts").statements(lines, 10)
    assert [(it.kind, it.first, it.last, it.defines) for it in statements] == [
        ("signature", 10, 10, ""),
        ("code", 11, 14, "b"),
        ("check", 15, 15, ""),
        ("code", 16, 16, ""),
    ]


def test_tests_are_found_by_their_titles():
    text = "describe('a', () => {\n  it('isn\\'t [b]', () => {});\n  test.each([1])(`c`, g);\n});"
    titles = language_for("a.js").titled_tests(file_of("a.test.js", text))
    assert list(titles) == [
        ("isn't (b)", (2, 2), ((1, 4), (2, 2))),
        ("c", (3, 3), ((1, 4), (3, 3))),
    ]


def test_a_statement_gives_the_input_that_a_title_holds():
    table, plain = (TestId(f"a.test.js::trim::{it}") for it in ("' a ' is a", "is quiet"))
    sources = {table: "it(title, () => {\n  check(input)", plain: "it('is quiet', () => {"}
    failures = [Failure(it, "Error", "no", (), ">  check(input);") for it in sources]
    statement = plain_statement(failures, sources, [EntityId("a.js::trim")])
    assert re.findall("(?m)^(?:With|It stops at): .*", statement) == [
        "With: ' a ' is a",
        "It stops at: `check(input);`",
    ]
