"""Which decisions are probed in Go, JavaScript and TypeScript, and how each is left out."""

import pytest

from pytest_skillforge.languages.registry import language_for
from skillforge_runtime.syntax.trees.parsing import parse_as
from support.braces import code, file_of, probes_in


def function(path, body):
    head = "func f(a, b int) int {" if path.endswith(".go") else "function f(a, b) {"
    return "\n".join([head, *(f"  {it}".rstrip() for it in body.split("\n")), "}"])


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("a.go", 'panic("no")', []),
        ("a.go", 'log.Print("x")\n_ = g()\nc := a', []),
        ("a.go", "for i := 0; i < a; i++ {\n}", []),
        ("a.go", "a++\nb = g(b)\nb = 1", [("step", "`a++`"), ("step", "`b = g(b)`")]),
        ("a.go", "defer g()\n*p = 1", [("call", "`defer g()`"), ("write", "`*p = 1`")]),
        (
            "a.go",
            "if err := g(); err != nil {\n  return 0, err\n}",
            [("refusal", "the branch for `err := g(); err != nil`")],
        ),
        ("a.go", "switch {\ncase a > b:\n  return 1\n}", [("branch", "the case for `a > b`")]),
        ("a.go", "switch a {\ncase b:\n  return 1\n}", []),
        ("a.js", "console.log(a);\nfunction inner() { g(); }", [("call", "`g()`")]),
        ("a.js", "return a.map((x) => {\n  g(x);\n});", [("call", "`g(x)`")]),
        ("a.js", "for (a++; a < b; a++) {}", []),
        ("a.js", "delete a.b;\nawait g();", [("write", "`delete a.b`"), ("call", "`await g()`")]),
        ("a.js", "return g({ a, c: 1 });", [("argument", "passing `a` to `g`")]),
        ("a.js", "try {\n  return a;\n} catch {}", [("handler", "the `catch` around `return a`")]),
        (
            "a.ts",
            "if (a || b) throw a;",
            [("refusal", "the branch for `a || b`"), ("clause", "the condition `b`")],
        ),
    ],
)
def test_decisions(path, body, expected):
    probes = probes_in(file_of(path, function(path, body)))
    assert [(it.kind, it.description) for it in probes] == expected


@pytest.mark.parametrize(
    ("path", "body", "trait", "value"),
    [
        ("a.go", "s.items[a] = b", "state", "items"),
        ("a.go", "delete(s.items, a)", "state", "items"),
        ("a.go", "sort.Strings(s.items)", "state", "items"),
        ("a.js", 'a["key"] = b', "state", "'key'"),
        ("a.js", "this.#items.push(a.b)", "state", "#items"),
        ("a.js", "a.push(this.items)", "state", ""),
        ("a.go", "s.cache = nil", "resets", True),
        ("a.js", "this.cache.clear()", "resets", True),
        ("a.go", "for a > 0 {\n  a--\n}", "may_hang", True),
        ("a.go", "for range b {\n  a--\n}", "may_hang", False),
        ("a.go", "defer s.mu.Unlock()", "may_hang", True),
        ("a.js", "for (;;) {\n  if (a) break\n}", "may_hang", True),
        ("a.js", "if (a) return 1", "taken", False),
        ("a.js", "if (a)\n  return 1", "taken", True),
        ("a.js", "if (c) return 1", "reads_an_argument", False),
    ],
)
def test_what_a_probe_says_of_itself(path, body, trait, value):
    [probe] = probes_in(file_of(path, function(path, body)))
    assert getattr(probe, trait) == value


def test_nothing_depends_on_which_trees_are_still_cached():
    file = file_of("a.js", function("a.js", "const c = 1;\ng(c);\nfunction inner() { h(); }"))
    before = probes_in(file), omitted(file, "g(c)")
    parse_as.cache_clear()
    for again in (file, type(file)(file.path, file.content)):
        assert (probes_in(again), omitted(again, "g(c)")) == before


def omitted(file, description):
    probe = next(it for it in probes_in(file) if description in it.description)
    return language_for(file.path).omit(file, probe).decode()


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "description", "body", "expected"),
    [
        ("a.go", "g()", "h()\n\n// Why.\ng() // Again.\n\nh()", "h()\n\nh()"),
        ("a.go", "g(c)", "c := a + 1\nd := c\ng(c)\nreturn d", "c := a + 1\nd := c\nreturn d"),
        ("a.go", "g(d)", "c := a + 1\nd := c\ng(d)\nreturn a", "return a"),
        ("a.go", "!ok", "c, ok := m[a]\nif !ok {\n  return 0\n}\ng(c)", "c, _ := m[a]\ng(c)"),
        (
            "a.go",
            "g(c)",
            "err := h()\nc, err := k()\ng(c)\nj(err)",
            "err := h()\n_, err = k()\nj(err)",
        ),
        ("a.go", "g(c)", "var c int\nc = a\ng(c)\nreturn a", "return a"),
        (
            "a.go",
            "g(v)",
            "for i, v := range m {\n  g(v)\n  h(i)\n}",
            "for i := range m {\n  h(i)\n}",
        ),
        ("a.go", "g(v)", "for _, v := range m {\n  g(v)\n  h()\n}", "for range m {\n  h()\n}"),
        ("a.go", "g(v)", "for _, v := range m {\n  if v {\n    g(v)\n  }\n}\nh()", "h()"),
        ("a.go", "err != nil", "if err := g(); err != nil {\n  return 0\n}", "_ = g()"),
        ("a.go", "a > b", "if a > b {\n  g()\n} else {\n  h()\n}", "h()"),
        ("a.go", "b > 0", "if a > 0 {\n  g()\n} else if b > 0 {\n  h()\n}", "if a > 0 {\n  g()\n}"),
        (
            "a.go",
            "a > b",
            "c := 1\nif a > b {\n  g()\n} else {\n  c := 2\n  h(c)\n}\nreturn c",
            "c := 1\n{\n  c := 2\n  h(c)\n}\nreturn c",
        ),
        ("a.js", "condition `b`", "if (a && b && c) g();", "if (a && c) g();"),
        ("a.js", "`a`", "if (a) g();\nelse if (b) h();", "if (b) h();"),
        ("a.js", "h()", "if (a) g();\nelse h();", "if (a) g();"),
        ("a.js", "catch", "try {\n  g(`\n`);\n} catch (e) {\n  h(e);\n}", "g(`\n`);"),
        ("a.js", "catch", "try { g() } catch {} finally { h() }", "try { g() } finally { h() }"),
        ("a.js", "passing `b`", "return g({ a, b });", "return g({ a });"),
        ("a.ts", "g(c)", "const c = a.trim();\ng(c);\nh();", "h();"),
        ("a.ts", "g(c)", "const c = a.pop();\ng(c);", "a.pop();"),
        ("a.ts", "g(c)", "const { c, d } = a;\ng(c);\nh(d);", "const { d } = a;\nh(d);"),
    ],
)
def test_an_omission_leaves_no_trace(path, description, body, expected, end):
    file = file_of(path, function(path, body))
    file = type(file)(path, file.content.replace(b"\n", end.encode()))
    assert omitted(file, description) == code(path, function(path, expected)).replace("\n", end)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.go", 'import "example.com/go-lib/v2"\n\n', ""),
        ("a.go", 'import (\n  _ "embed"\n  lib "a/b"\n)\n\n', 'import (\n  _ "embed"\n)\n\n'),
        ("a.js", 'import lib, { other } from "x";\n', 'import { other } from "x";\n'),
        ("a.js", 'import { a as lib, other } from "x";\n', 'import { other } from "x";\n'),
        ("a.js", 'import other, { lib } from "x";\n', 'import other from "x";\n'),
        ("a.ts", "const lib = /a/;\n", ""),
        ("a.ts", "export const lib = /a/;\n", "export const lib = /a/;\n"),
        ("a.go", "var lib T\n", "var lib T\n"),
        ("a.js", '// Licence.\nimport * as lib from "x";\n', "// Licence.\n"),
        ("a.js", 'const { lib, other } = require("x");\n', 'const { other } = require("x");\n'),
    ],
)
def test_an_import_or_constant_goes_if_nothing_else_can_use_it(path, before, after):
    file = file_of(path, before + function(path, "lib.Do()\nreturn 1"))
    assert omitted(file, "lib.Do") == code(path, after + function(path, "return 1"))
