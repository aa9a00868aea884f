import random
import re

import pytest

from pytest_skillforge.languages.go.analysis import GoAnalysis
from pytest_skillforge.languages.javascript.analysis import JavaScriptAnalysis
from skillforge_runtime.codemap.definitions import definitions_in
from skillforge_runtime.syntax import SourceFile

GO = """\
package a

type (
	Queue[T any] struct{ items []T }
	Id = int
)

func (q *Queue[T]) Push(x T) { q.items = append(q.items, x) }
func (Queue[_]) Len() int { return 0 }
func init() {}
func init() { go func() {}() }
func outer() *int {
	inner := func() int { return (1 + 2) * 3 }
	sort.Slice(x, func(i, j int) bool { return i < j && !done })
	return new(inner())
}

var hook = func() {}
var once = sync.OnceValue(func() int { return 0xFF })
var root = &Command{Use: "a", Run: func() { fmt.Println("a b", 1.5) }}
"""
JAVASCRIPT = """\
export async function* load(a, b) { yield a ?? b }
export const $el = (x) => x * (2 + x), wrapped = memo(forwardRef(() => <a b="c">d e</a>));
const doubled = list.map((x) => 2 * x);
class Cart {
  #count = () => 1;
  get size() { return this.#count() }
  set size(n) { const check = () => n; run({ later: () => 1, now() {} }) }
  [Symbol.iterator]() {}
  static "by-name"() { return new Cart() }
}
const api = { get() {}, put: function () {}, deep: { post: () => ({ a: "it's" }) } };
function Old() { this.own = function () {} }
Old.prototype.run = function () { return [1.5, `a ${b}`] };
Object.assign(Old.prototype, { stop() {} });
exports.sum = function () {};
module.exports = { plain() {} };
(function () { function hidden() {} })();
export default function () {}
"""
TYPESCRIPT = """\
export function parse(a: string): Id;
export function parse(a: string | number, b?: boolean): Id { return a as Id }
export type Id = string | number;
export type * from "./more";
interface Pipe<in out T> {
  out: Box<T>
  in: T
}
enum Size { Small = 1 }
namespace Shop.Tax { export const rate = <T>(x: T) => <number>x }
@Injectable()
export default abstract class Base {
  @Get("a")
  @Log
  list(): void { const m = original<typeof import("./a")>() }
  abstract one(): void;
}
export const config = { start() {} } satisfies Config;
"""
SOURCES = {"a.go": GO, "a.jsx": JAVASCRIPT, "a.ts": TYPESCRIPT}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("a.go", "Queue Id Queue.Push Queue.Len init init outer outer.inner hook once root.Run"),
        (
            "a.jsx",
            "load $el wrapped Cart Cart.#count Cart.size Cart.size Cart.size.check Cart.size.now "
            "Cart.Symbol.iterator Cart.by-name api.get api.put api.deep.post Old Old.own Old.run "
            "Old.stop sum plain hidden default",
        ),
        ("a.ts", "parse parse Id Pipe Size Shop.Tax.rate Base Base.list Base.one config.start"),
    ],
)
def test_every_kind_of_definition(path, expected):
    file = SourceFile(path, SOURCES[path].encode())
    assert [it.id.name for it in file.entities] == expected.split()
    assert file.syntax.scan_names(file.content) >= {it.id.short_name for it in file.entities} - {
        "iterator"
    }


def test_a_decorated_method_starts_at_its_decorator_and_is_pointed_to_by_its_name():
    file = SourceFile("a.ts", TYPESCRIPT.encode())
    assert file.definitions("Base.list")[0].first == 13
    lines = {it.name: it.line for it in definitions_in(file.path, file.content)}
    assert (lines["Base"], lines["Base.list"]) == (12, 15)


def test_flow_annotations_are_read():
    assert SourceFile("a.js", b"function f<T>(a: T): Array<T> {\n return [a]\n}").names == ("f",)


@pytest.mark.parametrize(
    ("path", "name", "fingerprint"),
    [
        ("a.go", "outer", "2:08af2f95:"),
        ("a.jsx", "Old.run", "2:6061cb97:"),
        ("a.ts", "parse", "2:3739ac52:"),
    ],
)
def test_fingerprints_that_people_have_committed(path, name, fingerprint):
    assert SourceFile(path, SOURCES[path].encode()).fingerprint(name).startswith(fingerprint)


@pytest.mark.parametrize(
    ("written", "formatted"),
    [
        ("""f('a', 'it\\'s', "\\"")""", """f("a", "it's", '"',);"""),
        ("f(x => x, new A)", "f((x,) => x, new A())"),
        ("a = {'b': 1, c: 0XAB, d: .50, e: 1E+5}", 'a = { b: 1, "c": 0xab, d: 0.5, e: 1e5, }'),
        ("a && (b && c) || d % e * f", "(a && b && c) || (d % e) * f"),
        ("<a b='c'>d <e/> f</a>", '(<a b="c">\n d{" "}\n <e />{" "}\n f\n</a>)'),
        ("let a: {b: 1, c: 2} | D", "let a:\n | { b: 1; c: 2 }\n | D;"),
        ("css`a{b:c}`; /a/ig", "css`\n a {\n b: c;\n }\n`; /a/gi"),
    ],
)
def test_what_prettier_changes_is_no_part_of_a_fingerprint(written, formatted):
    first, second = (
        SourceFile("a.tsx", it.encode()).fingerprint("") for it in (written, formatted)
    )
    assert first and first == second


@pytest.mark.parametrize(
    ("one", "other"),
    [("(a + b) * c", "a + b * c"), ("a - (b - c)", "a - b - c"), ("f('a')", "f(a)"), ("a()", "a")],
)
def test_what_changes_the_meaning_is(one, other):
    assert len({SourceFile("a.js", it.encode()).fingerprint("") for it in (one, other)}) == 2


def analysis_of(path):
    return GoAnalysis() if path == "a.go" else JavaScriptAnalysis()


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("path", SOURCES)
def test_comments_blank_lines_and_line_ends_only_move_lines(path, seed):
    chance, lines, moved = random.Random(seed), [], {}
    for number, line in enumerate(SOURCES[path].splitlines(), 1):
        lines += chance.choices(["", "// é }", "/* func f() { */"], k=chance.randrange(3))
        lines.append(" " * chance.randrange(1, 4) + line)
        moved[number] = len(lines)
    saved = chance.choice(["", "\ufeff"]) + chance.choice(["\n", "\r\n"]).join(lines)
    old, new = SourceFile(path, SOURCES[path].encode()), SourceFile(path, saved.encode())
    assert [(it.id, moved[it.first], moved[it.last]) for it in old.entities] == [
        (it.id, it.first, it.last) for it in new.entities
    ]
    assert all(old.fingerprint(it) == new.fingerprint(it) for it in ("", *old.names))
    comparison = analysis_of(path).compare(old.content, new.content)
    assert comparison.is_cosmetic
    assert all(comparison.moved[it.first] == [moved[it.first]] for it in old.entities)


@pytest.mark.parametrize("path", SOURCES)
def test_no_change_to_a_word_is_cosmetic(path):
    whole = SOURCES[path].encode()
    for found in re.finditer(rb"\w+", whole):
        if not whole.startswith((b'import("', b"type *"), found.start()):
            changed = whole[: found.end()] + b"1" + whole[found.end() :]
            comparison = analysis_of(path).compare(whole, changed)
            is_in_a_type = whole[: found.start()].endswith(b'import("./')
            assert is_in_a_type or not (comparison and comparison.is_cosmetic), found


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("path", SOURCES)
def test_no_damage_raises(path, seed):
    chance, analysis, whole = random.Random(seed), analysis_of(path), SOURCES[path].encode()
    for _ in range(20):
        at = chance.randrange(len(whole))
        noise = bytes(chance.choices(b"(){}[]<>`'\"/*\\.,;=:\n\r\0\xff", k=chance.randrange(3)))
        file = SourceFile(path, whole[:at] + noise + whole[at + chance.choice([0, 1, 9, 999]) :])
        assert all(file.fingerprint(it) for it in file.names)
        assert all(it.line <= len(file.lines) for it in definitions_in(path, file.content))
        assert all(it.line <= len(file.lines) for it in analysis.uses(file))
        if analysis.compare(whole, file.content):
            assert file.parses
