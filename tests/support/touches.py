"""A small repository whose line numbers the tests of touches and adapters rely on."""

from support import write_files

CART = '''\
"""A shopping cart."""

from shop.tax import rate_for

LIMIT = 99


class Cart:
    def __init__(self):
        self.items = {}

    def add(self, sku, count=1):
        if count > LIMIT:
            raise ValueError("too many")
        self.items[sku] = self.items.get(sku, 0) + count
        return self

    def remove(self, sku):
        self.items.pop(sku, None)
        return self

    @property
    def size(self):
        return sum(self.items.values())


def total(cart, prices, region):
    def line(sku):
        return prices[sku] * cart.items[sku]

    net = sum(line(sku) for sku in cart.items)
    return round(net * (1 + rate_for(region)), 2)
'''

TAX = """\
RATES = {"eu": 0.2, "us": 0.07}


def rate_for(region):
    if region not in RATES:
        raise KeyError(region)
    return RATES[region]


def is_exempt(sku):
    return sku.startswith("book")
"""

TEST = """\
from shop.cart import Cart, total


def test_total():
    assert total(Cart().add("pen"), {"pen": 1}, "mars") == 1
"""

FILES = {
    "cart": ("src/shop/cart.py", CART),
    "tax": ("src/shop/tax.py", TAX),
    "init": ("src/shop/__init__.py", ""),
    "test": ("tests/test_cart.py", TEST),
    "setup": ("setup.py", "from setuptools import setup\n\nsetup(name='shop')\n"),
    "app": ("web/app.js", "function pay(total) {\n  throw new Error(total);\n}\npay(1);\n"),
    "go": ("cmd/main.go", 'package main\n\nfunc main() {\n\tpanic("no")\n}\n'),
    "rust": ("src/lib.rs", "fn pay() {\n    panic!();\n}\n"),
    "notes": ("docs/release notes.md", "# Notes\n\nTotals are rounded.\n"),
    "cafe": ("src/shop/café.py", "def brew():\n    return 1\n"),
    "make": ("Makefile", "test:\n\tpytest\n"),
    "dashed": ("tools/re-price.py", "import shop\n\nprint(shop)\n"),
    "fix": (
        "fix.patch",
        "--- a/src/shop/tax.py\n+++ b/src/shop/tax.py\n@@ -10,2 +10,2 @@\n def is_exempt(sku):\n"
        '-    return False\n+    return sku.startswith("book")\n',
    ),
}


def write_shop(root):
    return write_files(root, {path: text.encode() for path, text in FILES.values()})


def described(touches):
    """Such as "read cart 12-16,20; edit tax", with "-" for a file that was only named."""
    names = {path: name for name, (path, _) in FILES.items()}

    def one(touch):
        spans = [f"{a}-{b}" if a != b else str(a) for a, b in touch.spans or ()]
        place = "" if touch.spans is None else ",".join(spans) or "-"
        return f"{touch.action} {names.get(touch.path, touch.path)} {place}".strip()

    return "; ".join(map(one, touches))
