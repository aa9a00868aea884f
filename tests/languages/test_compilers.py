"""Seeded random functions, through the real compilers."""

import random
import shutil
import subprocess

import pytest

from pytest_skillforge.languages.probes import SWITCH_VARIABLE
from pytest_skillforge.languages.registry import apply_edits, language_for
from skillforge_runtime.syntax import SourceFile
from support import clean_environment, node
from support.braces import EVERY_LINE, code, probes_in
from support.go import require_go

# `@` is a nested block, and `$` a number that makes a name unique.
GO = [
    "a = a*2 + 1",
    "s.n += a",
    "s.m[a%3] = a",
    "s.note(a)",
    "defer s.note(7)",
    "v$ := a + s.n\ns.note(v$)",
    "v$, ok$ := s.m[a%3]\nif !ok$ {\n  @\n}\ns.n += v$",
    "var v$ int\nv$ = len(strings.Repeat(`x`, 2))\ns.n -= v$",
    "if a%2 == 0 && s.n > 1 && a > 2 {\n  @\n}",
    "if a > 9 || s.n == 1 {\n  return a\n}",
    "if a%3 == 1 {\n  @\n} else if s.n%2 == 0 {\n  @\n} else {\n  @\n}",
    "if v$ := s.note(a); v$ > 3 {\n  @\n}",
    "if v$ := s.note(a); v$ > 5 {\n  @\n} else {\n  s.n += v$\n}",
    "if a == 4 {\n  @\n} else if v$ := s.note(a); v$ > 2 {\n  @\n}",
    "for i$, v$ := range []int{1, 2} {\n  s.n += v$\n  a += i$\n}",
    "switch {\ncase a%4 == 1:\n  @\ndefault:\n  @\n}",
    "func() int {\n  s.note(1)\n  return 0\n}()",
]
TYPESCRIPT = [
    "a = a * 2 + 1",
    "s.n += a;",
    "s.note(a)",
    "s.take({ a, n: s.n });",
    "const v$ = s.find(a)\nif (v$ === undefined) return a\ns.n += v$",
    "const v$ = s.find(a);\nif (a > 1 && v$ !== undefined && v$ > 2) {\n  s.n += v$;\n}",
    "const v$ = s.find(a);\nif (a > 20 || !v$) {\n  return a;\n}\na += v$;",
    "s.last = a;\ns.n += s.last;",
    "if (a % 2) s.note(1);\nelse s.note(2);",
    "if (a % 3 === 1) {\n  @\n} else if (s.n % 2) {\n  @\n} else {\n  @\n}",
    "try {\n  s.check(a);\n} catch {\n  @\n}",
    "for (const v$ of [1, 2]) {\n  s.n += v$;\n  @\n}",
    "s.each((v$) => {\n  s.note(v$);\n});",
]
GO_MAIN = """
    package main

    import "fmt"

    type S struct { n int; m map[int]int }

    func (s *S) note(a int) int { s.n = (s.n*3 + a) % 1000; return a }

    func show(name string, f func(*S, int) int) int {
      fmt.Print(name)
      for a := 0; a < 12; a++ {
        s := &S{m: map[int]int{}}
        result := f(s, a)
        fmt.Print(" ", result, *s)
      }
      fmt.Println()
      return 0
    }
"""
TYPESCRIPT_MAIN = """
    export class S {
      n = 0;
      last?: number;
      note(a: number) { this.n = (this.n * 3 + a) % 1000; }
      take(it: { a: number; n: number }) { this.note(it.a + it.n); }
      find(a: number) { return a % 5 ? a : undefined; }
      check(a: number) { if (a % 2) throw new Error(); }
      each(f: (a: number) => void) { f(1); }
    }
    export function show(name: string, f: (s: S, a: number) => number) {
      const results = [0, 1, 2, 3, 4, 5, 6, 7, 8].map((a) => {
        const s = new S();
        try { return [f(s, a), s.n]; } catch { return "threw"; }
      });
      console.log(name, results.join());
    }
"""


def generated(path, seed):
    chance, numbers = random.Random(seed), iter(range(1000))
    forms = GO if path.endswith(".go") else TYPESCRIPT

    def lines_of(chosen, indent):
        for form in chosen:
            for line in form.replace("$", str(next(numbers))).split("\n"):
                if line.strip() != "@":
                    yield indent + line
                else:
                    inner = [it for it in forms if "@" not in it or len(indent) < 4]
                    yield from lines_of(chance.sample(inner, chance.randint(1, 2)), indent + "  ")

    body = "\n".join(lines_of(chance.sample(forms, 7), "  "))
    if forms is GO:
        head = "package main\n\n" + 'import "strings"\n\n' * ("strings" in body)
        text = f"{head}func NAME(s *S, a int) int {{\n{body}\n  return a\n}}\n"
        text += '\nvar _ = show("NAME", NAME)'
    else:
        text = 'import { type S, show } from "./main";\nshow("NAME", NAME);\n\n'
        text += f"function NAME(s: S, a: number): number {{\n{body}\n  return a;\n}}"
    return SourceFile(path, code(path, text).replace("\n", chance.choice(["\n", "\r\n"])).encode())


@pytest.mark.parametrize("path", ["f.go", "f.ts"])
@pytest.mark.parametrize("seed", range(6))
def test_edits_parse_and_any_block_can_be_written_back_as_it_was(path, seed):
    file, language = generated(path, seed), language_for(path)
    for probe in probes_in(file):
        assert SourceFile(path, language.omit(file, probe)).parses
        assert SourceFile(path, probe.apply(file.content)).entities[0] == file.entities[0]
    first, last = language.unit(file, file.functions[0], EVERY_LINE).hidden
    for line in range(first, last + 1):
        block = language.block(file, file.functions[0], (line, line))
        reply = "```\n" + "\n".join(block.lines) + "\n```"
        assert apply_edits(language.edits_from(reply, [block])) == {path: file.content}


def run(folder, *command, **variables):
    environment = clean_environment(**variables)
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return dict(line.split(" ", 1) for line in done.stdout.splitlines())


def assert_each_switch_is_its_probe(folder, command, count):
    plain = run(folder, *command)
    assert plain["switched"] == plain["original"]
    assert sum(plain[f"probe{at + 1}"] != plain["original"] for at in range(count)) > count / 2
    for number in range(1, count + 1):
        results = run(folder, *command, **{SWITCH_VARIABLE: str(number)})
        assert results["switched"] == plain[f"probe{number}"]


def write(folder, file, more=()):
    language, probes = language_for(file.path), probes_in(file)
    variants = {"original": file.content, "switched": language.switched(file, probes), **dict(more)}
    variants |= {f"probe{at}": it.apply(file.content) for at, it in enumerate(probes, start=1)}
    for name, content in variants.items():
        (folder / f"{name}.{file.path[2:]}").write_bytes(content.replace(b"NAME", name.encode()))
    return list(variants), len(probes)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_go_builds_every_probe_and_omission(tmp_path, seed):
    require_go()
    file = generated("f.go", seed)
    omissions = (language_for("f.go").omit(file, it) for it in probes_in(file))
    _, count = write(tmp_path, file, {f"omitted{at}": it for at, it in enumerate(omissions)})
    (tmp_path / "main.go").write_text(code("main.go", GO_MAIN) + "func main() {}\n")
    (tmp_path / "go.mod").write_text("module m\n\ngo 1.12\n")
    run(tmp_path, shutil.which("go"), "build", "-o", "m")
    assert_each_switch_is_its_probe(tmp_path, [tmp_path / "m"], count)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_typescript_checks_every_probe_strictly_and_without_typings_for_node(tmp_path, seed):
    node.install(tmp_path)
    names, count = write(tmp_path, generated("f.ts", seed))
    (tmp_path / "main.ts").write_text(TYPESCRIPT_MAIN)
    (tmp_path / "all.ts").write_text("".join(f'import "./{it}";\n' for it in names))
    (tmp_path / "tsconfig.json").write_text(
        '{"compilerOptions": {"strict": true, "noUnusedLocals": true, "types": [], '
        '"allowUnreachableCode": false, "module": "commonjs", "target": "es2020"}}'
    )
    run(tmp_path, "node", "node_modules/typescript/bin/tsc")
    assert_each_switch_is_its_probe(tmp_path, ["node", "all.js"], count)
