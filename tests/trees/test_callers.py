import pytest

from pytest_skillforge.languages.go.analysis import GoAnalysis
from pytest_skillforge.languages.javascript.analysis import JavaScriptAnalysis
from pytest_skillforge.languages.protocol import Project
from pytest_skillforge.repo import Checkout
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile
from support import write_files

GO = {
    "go.mod": "module example.com/shop/v2\n",
    "cart.go": """package shop
type Cart[T any] struct{ items []T }
func New() (*Cart[int], error) { return &Cart[int]{}, nil }
func (c *Cart[T]) Total() int { return Round(len(c.items)) }
func (c *Cart[T]) twice() int { c.items = nil; return c.Total() }
func Round(n int) int { return n }
func shadowed(Round func(int) int) int { return Round(1) }
func other(b Bill) int { return b.Total() + math.Round(1) }
""",
    "pay/pay.go": """package pay
import "example.com/shop/v2"
func pay() int { c, _ := shop.New(); return shop.Round(c.Total()) }
func typed(c *shop.Cart[int]) int { return c.Total() }
func chained() int { c := shop.New().Bill(); return c.Total() + Round(1) }
""",
}
JAVASCRIPT = {
    "src/cart.ts": """export function round(n) { return n }
export class Cart { total() { return round(1) } twice() { this.items = []; return this.total() } }
export default function Row() { const cell = () => 1; return cell() }
function shadowed(round) { return round(1) + cell() }
""",
    "src/index.ts": """export { round as near, Cart } from "./cart.js";
export * as all from "./cart";
""",
    "src/pay.tsx": """import { near, Cart, all } from "@/index";
import Line from "./cart";
function pay() { const c = new Cart(); return near(c.total()) }
function typed(c: Cart, b: Bill) { return all.round(b.total()) }
const view = () => <Line />;
class Big extends Cart { more() { return super.total() } }
function own(c: Cart) { return c?.total() + round(1) }
""",
    "lib/tax.js": """exports.tax = function () {};
function Rate() {}
Rate.prototype.of = function () {};
Rate.prototype.all = function () { this.of() };
""",
    "lib/use.js": """const t = require("./tax"), { tax: due } = require("./tax");
function a() { t.tax() }
function b() { due() }
""",
}


@pytest.mark.parametrize(
    ("entity", "callers"),
    [
        ("cart.go::Round", "Cart.Total pay"),
        ("cart.go::Cart.Total", "Cart.twice pay typed"),
        ("cart.go::Cart", "New"),
        ("src/cart.ts::round", "Cart.total pay typed"),
        ("src/cart.ts::Cart.total", "Big.more Cart.twice own pay"),
        ("src/cart.ts::Cart", "pay"),
        ("src/cart.ts::Row", "view"),
        ("src/cart.ts::Row.cell", "Row"),
        ("lib/tax.js::tax", "a b"),
        ("lib/tax.js::Rate.of", "Rate.all"),
    ],
)
def test_only_the_calls_that_surely_mean_it(tmp_path, entity, callers):
    language, files = (GoAnalysis(), GO) if ".go:" in entity else (JavaScriptAnalysis(), JAVASCRIPT)
    write_files(tmp_path, files)
    entity, paths = EntityId(entity), [it for it in files if it != "go.mod"]
    calls = language.calls_of(
        entity, [entity.short_name], paths, Project(Checkout(tmp_path), paths)
    )
    assert " ".join(sorted(it.caller.name for it in calls)) == callers


@pytest.mark.parametrize(
    ("path", "source"),
    [
        (
            "a.go",
            'package a\nfunc (c *C) F() { c.items[k] = o.size; c.n++; m["k"] = 1; c.seen.Add(1) }',
        ),
        (
            "a.ts",
            'class C { F() { this.items[k] = o.size; this.n++; m["k"] = 1; this.seen.add(1) } }',
        ),
    ],
)
def test_reads_and_writes_of_fields_and_keys(path, source):
    uses = GoAnalysis.uses(SourceFile(path, source.encode()))
    found = {(it.kind, it.name.lower(), it.is_own) for it in uses if it.entity.name == "C.F"}
    assert found - {("read", "add", False)} == {
        ("write", "items", True),
        ("read", "size", False),
        ("write", "n", True),
        ("write", "'k'", False),
    }
