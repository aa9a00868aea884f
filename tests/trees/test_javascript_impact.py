import pytest

from pytest_skillforge.languages.javascript.analysis import JavaScriptAnalysis
from support.static_trace import selected

CART = """\
import { round } from "./money.js";
import dayjs from "dayjs";

export const LIMIT = 10;
const TWICE = 2 * LIMIT;
const table = build();
const cache = new Map();

export enum Size { Small, Large }
export interface Line { price: number }

export class Cart {
  items = [];
  total(line: Line): number {
    return round(line.price);
  }
}

function build() {
  return 3;
}

export function limit(step = 1) {
  return TWICE;
}

function rate() {
  return `a ${dayjs()}`;
}

function rateCaller(key) {
  cache.set(key, rate());
}

function cached(key) {
  return cache.get(key);
}

export default function greet() {
  return Size.Small;
}
"""


def using(head, **functions):
    return head + "".join(f"\nfunction {it}() {{\n  {code};\n}}" for it, code in functions.items())


FILES = {
    "package.json": '{"name": "shop", "dependencies": {"dayjs": "1"}}',
    "src/cart.ts": CART,
    "src/money.ts": "export const round = 1;\nexport const floor = 2;\n",
    "src/setup.ts": "globalThis.ready = true;\nexport const ready = 1;\n",
    "src/index.ts": 'export * from "./cart";\nexport { LIMIT as MOST } from "./cart";\n',
    "src/a.ts": using('import { MOST, Cart } from "./index";', most="MOST", make="new Cart()"),
    "src/b.ts": using('import * as all from "@/cart";', size="all.Size", keys="Object.keys(all)"),
    "src/c.ts": using("const LIMIT = 1;", own="LIMIT"),
    "lib/tax.js": "const RATE = 1;\nconst FEE = 2;\nmodule.exports = { RATE, fee: FEE };\n",
    "lib/use.js": using(
        'const { RATE: r } = require("./tax");\nconst tax = require("./tax");',
        taxed="r",
        fee="tax.fee",
        lazy='require("./tax").fee',
    ),
}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"./money.js";', "'./money.js' // rounds", "cosmetic"),
        ("round(line.price)", "(round(\nline.price,\n))", "cosmetic"),
        ("round(line.price)", "line.price", "Cart.total"),
        ("`a $", "`a  $", "cached rate rateCaller"),
        ("step = 1", "step = 2", "limit"),
        ("total(line", "async total(line", "Cart.total"),
        ("LIMIT = 10", "LIMIT = 11", "keys limit most"),
        ("Small, Large", "Large, Small", "greet keys size"),
        ("items = []", "items = [1]", "Cart.total keys make"),
        ("  items", "  toJSON() {}\n  items", "Cart.total keys make"),
        ("price: number", "price: string", ""),
        ("line: Line): number", "line?: Line): string", ""),
        ("line.price", "line!.price as number", ""),
        ("{ round }", "{ floor as round }", "Cart.total"),
        ("\nexport const", 'import { ready } from "./setup";\nexport const', "load:src/cart.ts"),
        ("\nexport const", 'import { x } from "./missing";\nexport const', "load:src/cart.ts"),
        ("\nexport const", 'import "dayjs/locale/fr";\nexport const', "load:src/cart.ts"),
        ("\nexport const", 'import { join } from "node:path";\nexport const', ""),
        ("\nexport const", 'import type { Id } from "./ids";\nexport const', ""),
        ("= build()", "= build() + 1", "load:src/cart.ts"),
        ("return 3", "return 4", "build load:src/cart.ts"),
        ("function build", "Array.prototype.last = 1;\nfunction build", "load:src/cart.ts"),
        ("function build", "function unused() {}\nfunction build", ""),
        ("export class", "@sealed\nexport class", "Cart.total keys load:src/cart.ts make"),
    ],
)
def test_an_edit_to_a_module(old, new, expected):
    assert selected(JavaScriptAnalysis(), FILES, "src/cart.ts", old, new, ["build"]) == expected


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("src/index.ts", "LIMIT as", "Size as", "most"),
        ("src/index.ts", "as MOST", "as MAX", "load:src/a.ts most"),
        ("lib/tax.js", "RATE = 1", "RATE = 2", "lazy taxed"),
        ("lib/tax.js", "FEE = 2", "FEE = 3", "fee lazy"),
        ("lib/tax.js", "fee: FEE", "fee: RATE", "fee lazy"),
        ("src/money.ts", "", None, "Cart.total load:src/cart.ts load:src/money.ts"),
        ("src/unused.ts", "", "run();\n", ""),
        ("src/money.js", "", "export const round = 2;\n", "load:src/cart.ts"),
    ],
)
def test_imports_and_files_that_come_or_go(path, old, new, expected):
    assert selected(JavaScriptAnalysis(), FILES, path, old, new) == expected


@pytest.mark.parametrize("edit", [("price: number", "price: string"), ("): number", "): string")])
def test_types_count_where_the_runner_checks_them(edit):
    files = FILES | {"package.json": '{"devDependencies": {"ts-jest": "29"}}'}
    assert "Cart.total" in selected(JavaScriptAnalysis(), files, "src/cart.ts", *edit).split()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[a, b]", "[a, , b]"),
        ("for (a; ; ) {}", "for (; a; ) {}"),
        ("(a + b) * c", "a + b * c"),
        ("(a?.b).c", "a?.b.c"),
        ("f(a, -b)", "f(a - b)"),
        ("<a>b <c /></a>", "<a>b<c /></a>"),
        ("switch (a) { case 1: b() }", "switch (a) { case 2: b() }"),
        ("switch (a) { case 1: b() }", "switch (a) { case 1: c() }"),
        ("a", "/** @jest-environment jsdom */ a"),
        ("`,`", "`;`"),
        ("`${a},${b}`", "`${a}${b}`"),
        ("/,/", "/;/"),
        ("<a>{b},{c}</a>", "<a>{b}{c}</a>"),
    ],
)
def test_what_looks_like_layout_and_is_not(old, new):
    assert JavaScriptAnalysis().compare(old.encode(), new.encode()).added


def test_a_declaration_that_is_hoisted_affects_the_statements_before_it():
    old = b"function f() {\n  if (g()) return;\n  h();\n  i();\n}\n"
    compare = JavaScriptAnalysis().compare
    assert compare(old, old.replace(b"i()", b"j();\ni()")).added == [(range(4, 5), range(4, 5))]
    for added in (b"function g() {}", b"const g = 1;", b"var g;"):
        assert compare(old, old.replace(b"i()", added + b"\ni()")).added[0][1] == range(1, 6)
