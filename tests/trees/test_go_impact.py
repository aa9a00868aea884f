import pytest

from pytest_skillforge.languages.go.analysis import GoAnalysis
from support.static_trace import selected

CART = """\
package cart

import (
	"errors"
	"math/rand"
)

const (
	Limit = 10
	Twice = 2 * Limit
	other = 1
)

const (
	Small = iota
	Large
)

var ErrFull = errors.New("full")
var table = build()

//go:embed zones.txt
var zones string

type Item struct {
	Name string `json:"name"`
}

type Box struct{ Item }

type Named interface{ Label() string }

func init() {
	register("cart")
}

func build() int {
	return 3
}

func (i Item) Price(n int) int {
	return n
}

func limit() int {
	return Twice
}

func size(n int) int {
	switch n {
	case 1:
		return Large
	}
	return rand.Intn(n)
}

func box() any {
	return Box{}
}

func label(x any) bool {
	_, ok := x.(Named)
	return ok
}

func least() int {
	return min(1, other)
}
"""
FILES = {
    "go.mod": "module example.com/shop\n",
    "cart/cart.go": CART,
    "cart/cart_test.go": (
        "package cart\n\nfunc helper() int {\n\treturn 1\n}\n\n"
        "func TestA(t *T) {\n\thelper()\n}\n\nfunc TestB(t *T) {\n\tt.Log(2)\n}\n\n"
        "func ExampleBox() {\n\tbox()\n\t// Output:\n\t// a box\n}\n"
    ),
    "pay/pay.go": (
        'package pay\n\nimport c "example.com/shop/cart"\n\n'
        "func pay() error {\n\treturn c.ErrFull\n}\n\nfunc own() int {\n\treturn Limit\n}\n"
    ),
    "far/far.go": "package far\n\nfunc far() error {\n\treturn io.ErrFull\n}\n",
}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("return Twice", "return (Twice) // doubled", "cosmetic"),
        ("min(1, other)", "min(\n1,\nother,\n)", "cosmetic"),
        ("return n\n", "return n + 1\n", "Item.Price"),
        ("return n\n", "n++\n\treturn n\n", "Item.Price"),
        ("case 1:", "case 2:", "size"),
        ("limit() int", "limit() int64", "limit"),
        ("Limit = 10", "Limit = 11", "limit"),
        ("Small = iota", "None = iota\n\tSmall", "size"),
        ('New("full")', 'New("no room")', "pay"),
        ('json:"name"', 'json:"title"', "Item.Price box"),
        (
            "func limit",
            "func (i Item) Label() string { return i.Name }\nfunc limit",
            "Item.Price box",
        ),
        ("(i Item) Price", "(i *Item) Price", "Item.Price box"),
        ("Label() string", "Label() int", "label"),
        ("func limit", "func unused() {}\nfunc limit", ""),
        ("func limit", "func min(a, b int) int { return b }\nfunc limit", "least"),
        ('"math/rand"', '"crypto/rand"', "size"),
        ('"errors"', '"errors"\n\t_ "image/png"', "load:cart/cart.go"),
        ("= build()", "= build() + 1", "load:cart/cart.go"),
        ("return 3", "return 4", "build load:cart/cart.go"),
        ('register("cart")', 'register("box")', "init load:cart/cart.go"),
        ("func limit", "func init() { build() }\nfunc limit", "load:cart/cart.go"),
        ("embed zones.txt", "embed areas.txt", "load:cart/cart.go"),
        ("package cart", "//go:build linux\n\npackage cart", "load:cart/cart.go"),
    ],
)
def test_an_edit_to_source(old, new, expected):
    assert selected(GoAnalysis(), FILES, "cart/cart.go", old, new, ("init", "build")) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Log(2)", "Log(3)", "TestB"),
        ("return 1", "return 2", "TestA"),
        ("// a box", "// a crate", "ExampleBox"),
        ("func TestB", "func TestC(t *T) {}\nfunc TestB", "all:cart/cart_test.go"),
    ],
)
def test_an_edit_to_tests(old, new, expected):
    assert selected(GoAnalysis(), FILES, "cart/cart_test.go", old, new) == expected


def test_a_new_file_can_give_a_type_a_method():
    source = "package cart\n\nfunc (b Box) String() string { return b.Name }\n"
    assert "box" in selected(GoAnalysis(), FILES, "cart/more.go", "", source).split()


def test_newer_syntax_is_compared_and_a_new_error_is_not():
    old = b"package a\n\nfunc f() *int {\n\tg()\n\treturn new(1)\n}\n"
    compare = GoAnalysis().compare
    assert compare(old, old.replace(b"g()", b"h()")).removed == [range(4, 5)]
    assert compare(old, old.replace(b"new(1)", b"new(2)")).removed == [range(5, 6)]
    assert compare(old, old.replace(b"g()", b"g(1 2)")) is None
