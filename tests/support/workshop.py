"""A project with one of each thing that can hide an edit from a trace, and such edits."""

from textwrap import dedent

_FILES = {
    "pyproject.toml": """
        [tool.pytest.ini_options]
        pythonpath = ['.']
        addopts = '--doctest-modules'
    """,
    "README.md": "A shop.\n",
    "shop/__init__.py": "from shop import example\nfrom shop.limits import MOST as MOST_ITEMS\n",
    "shop/limits.py": """
        import re

        MOST = 5
        LEAST = 1
        DOUBLE = 2 * LEAST
        FEE_EU = 3
        WORD = re.compile("[a-z]+")


        def _build():
            return {"a": 1}


        TABLE = _build()
    """,
    "shop/prices.py": '''
        from shop import limits


        def total(items, tax=10):
            """The sum."""
            amount = sum(items)
            if amount > 100:
                amount -= 7
            return amount + tax


        def fee(region):
            return getattr(limits, "FEE_" + region)


        def numbers():
            return [1]


        def parse(text):
            try:
                return int(text)
            except ValueError:
                return None


        RATE = 2


        def rated(x, odd=False):
            if odd:
                x += 1
                return x
            return x * RATE
    ''',
    "shop/example.py": '''
        STEP = 1


        def step():
            """
            >>> STEP
            1
            """
    ''',
    "shop/kinds.py": """
        class Base:
            colour = "red"

            def name(self):
                return "base"

            def size(self):
                return 1


        class Child(Base):
            def size(self):
                return 2


        class Visitor:
            def visit(self, kind):
                return getattr(self, "visit_" + kind, lambda: "plain")()
    """,
    "shop/plugins.py": """
        REGISTRY = {}
        SEEN = []


        def register(function):
            REGISTRY[function.__name__] = function
            return function


        @register
        def hello():
            return "hello"


        class Backend:
            def __init_subclass__(cls):
                SEEN.append(cls.label)


        class Memory(Backend):
            label = "memory"
    """,
    "shop/caches.py": """
        import functools

        _KEPT = {}
        _ONE = None


        def memo(function):
            results = {}

            def wrapper():
                if not results:
                    results[0] = function()
                return results[0]

            return wrapper


        def _for_lru():
            return "lru"


        @functools.lru_cache
        def by_lru():
            return _for_lru()


        def _deep():
            return "dict"


        def _for_dict():
            return _deep()


        def by_dict(key):
            if key not in _KEPT:
                value = _for_dict()
                _KEPT[key] = value
            return _KEPT[key]


        def by_global():
            global _ONE
            if _ONE is None:
                _ONE = "global"
            return _ONE


        class Lexer:
            _default = None

            @classmethod
            def default(cls):
                if cls._default is None:
                    cls._default = cls()
                    getattr(cls._default, "load_" + "words")()
                return cls._default

            def load_words(self):
                self.words = "singleton"


        @memo
        def by_decorator():
            return "decorator"


        class Settings:
            def __init__(self):
                self._lazy = None

            @functools.cached_property
            def value(self):
                return "property"

            def lazy(self):
                if self._lazy is None:
                    self._lazy = "attribute"
                return self._lazy


        settings = Settings()
    """,
    "shop/pages.py": """
        import pkgutil
        from pathlib import Path

        HERE = Path(__file__).parent
        _TEXTS = {}


        def page(name):
            if name not in _TEXTS:
                _TEXTS[name] = (HERE / "templates" / name).read_text()
            return _TEXTS[name]


        def names():
            return sorted(it.name for it in (HERE / "themes").iterdir())


        def packaged():
            return pkgutil.get_data("shop", "packaged.txt")
    """,
    "shop/templates/home.txt": "home",
    "shop/packaged.txt": "packaged",
    "shop/themes/dark.css": "",
    "shop/late.py": "READY = True\n",
    "shop/tool.py": "def main():\n    print('tool')\n\n\nif __name__ == '__main__':\n    main()\n",
    "shop/shared.py": "def connect():\n    return 'connected'\n",
    "tests/data/order.json": "[1]",
    "tests/conftest.py": """
        import pytest

        from shop import shared


        @pytest.fixture(scope="session")
        def connection():
            return shared.connect()


        @pytest.fixture
        def basket():
            return [1, 2]
    """,
    "tests/test_limits.py": """
        import shop
        from shop.limits import *


        def test_reexported():
            assert shop.MOST_ITEMS == 5


        def test_derived():
            assert DOUBLE == 2


        def test_pattern():
            assert WORD.fullmatch("abc")


        def test_table():
            assert TABLE["a"] == 1
    """,
    "tests/test_prices.py": """
        import pytest

        from shop.prices import fee, numbers, parse, rated, total


        def test_small(basket):
            assert total(basket) == 13


        def test_large():
            assert total([200], 0) == 193


        def test_needs_items():
            with pytest.raises(TypeError):
                total()


        def test_documented():
            assert total.__doc__ == "The sum."


        def test_computed_name():
            assert fee("EU") == 3


        def test_list():
            assert numbers() == [1]


        def test_wrong_type():
            with pytest.raises(TypeError):
                parse(None)


        def test_rated():
            assert rated(2) == 4
    """,
    "tests/test_kinds.py": """
        from shop.kinds import Child, Visitor


        def test_colour():
            assert Child.colour == "red"


        def test_inherited():
            assert Child().name() == "base"


        def test_own():
            assert Child().size() == 2


        def test_visit():
            assert Visitor().visit("x") == "plain"
    """,
    "tests/test_plugins.py": """
        from shop.plugins import REGISTRY, SEEN


        def test_registered():
            assert list(REGISTRY) == ["hello"]


        def test_seen():
            assert SEEN == ["memory"]
    """,
    "tests/test_caches.py": """
        from shop.caches import Lexer, by_decorator, by_dict, by_global, by_lru, settings
        from shop.pages import page


        def test_fill():
            by_lru(), by_dict(1), by_global(), by_decorator(), settings.value, settings.lazy()
            page("home.txt"), Lexer.default()


        def test_singleton():
            assert Lexer.default().words == "singleton"


        def test_lru():
            assert by_lru() == "lru"


        def test_dict():
            assert by_dict(1) == "dict"


        def test_global():
            assert by_global() == "global"


        def test_decorator():
            assert by_decorator() == "decorator"


        def test_property():
            assert settings.value == "property"


        def test_attribute():
            assert settings.lazy() == "attribute"


        def test_template():
            assert page("home.txt") == "home"
    """,
    "tests/test_files.py": """
        import subprocess
        import sys
        from pathlib import Path

        from shop import pages

        DATA = Path(__file__).parent / "data"


        def test_data():
            assert (DATA / "order.json").read_text() == "[1]"


        def test_absent():
            assert not (DATA / "extra.json").exists()


        def test_listing():
            assert pages.names() == ["dark.css"]


        def test_packaged():
            assert pages.packaged() == b"packaged"


        def test_subprocess():
            assert subprocess.check_output([sys.executable, "-S", "shop/tool.py"]) == b"tool\\n"


        def test_missing_program():
            try:
                subprocess.run(["no-such-program"])
            except FileNotFoundError:
                pass


        def test_optional():
            try:
                import shop.extra
            except ImportError:
                return
            raise AssertionError(shop.extra)


        def test_first(connection):
            pass


        def test_second(connection):
            assert connection == "connected"
    """,
    "tests/test_unrelated.py": "def test_unrelated():\n    assert len('a') == 1\n",
}
FILES = {path: dedent(text).lstrip("\n") for path, text in _FILES.items()}

PRICES, LIMITS, KINDS, CACHES = (f"shop/{it}.py" for it in ("prices", "limits", "kinds", "caches"))
NARROW, EVERYTHING = "leaves out an unrelated test", "runs everything"
# name: (path, old text or None for a new file, new text or None to delete, a test that fails, size)
FAULTS = {
    "a statement": (PRICES, "-= 7", "-= 8", "test_large", NARROW),
    "a new statement": (
        PRICES,
        "    return amount +",
        "    tax += 1\n    return amount +",
        "test_small",
        NARROW,
    ),
    "a new else": (PRICES, "-= 7\n", "-= 7\n    else:\n        amount = 0\n", "test_small", NARROW),
    "a new handler": (
        PRICES,
        "    except V",
        "    except TypeError:\n        return 0\n    except V",
        "test_wrong_type",
        NARROW,
    ),
    "a name that becomes local": (PRICES, "x += 1", "RATE = 1", "test_rated", NARROW),
    "a yield": (PRICES, "return [1]", "return [1]\n    yield", "test_list", NARROW),
    "a default": (PRICES, "tax=10", "tax=11", "test_small", NARROW),
    "a call that starts to work": (
        PRICES,
        "total(items,",
        "total(items=(),",
        "test_needs_items",
        NARROW,
    ),
    "a docstring": (PRICES, "The sum.", "A sum.", "test_documented", NARROW),
    "a constant under another name": (LIMITS, "MOST = 5", "MOST = 6", "test_reexported", NARROW),
    "a constant behind a constant": (LIMITS, "LEAST = 1", "LEAST = 2", "test_derived", NARROW),
    "a constant by a computed name": (LIMITS, "EU = 3", "EU = 4", "test_computed_name", NARROW),
    "a pattern": (LIMITS, "[a-z]", "[0-9]", "test_pattern", NARROW),
    "a function that an import calls": (LIMITS, '"a": 1', '"a": 2', "test_table", NARROW),
    "a constant in a doctest": (
        "shop/example.py",
        "STEP = 1",
        "STEP = 2",
        "shop.example.step",
        NARROW,
    ),
    "a doctest": ("shop/example.py", "    1\n", "    2\n", "shop.example.step", NARROW),
    "a class attribute": (KINDS, '"red"', '"blue"', "test_colour", NARROW),
    "a new override": (
        KINDS,
        "(Base):\n",
        "(Base):\n    def name(self):\n        return 1\n\n",
        "test_inherited",
        NARROW,
    ),
    "a deleted method": (
        KINDS,
        "    def size(self):\n        return 2",
        "    pass",
        "test_own",
        NARROW,
    ),
    "a method by a computed name": (
        KINDS,
        "Visitor:\n",
        "Visitor:\n    def visit_x(self):\n        return 1\n\n",
        "test_visit",
        NARROW,
    ),
    "a decorator removed": ("shop/plugins.py", "@register\n", "", "test_registered", EVERYTHING),
    "a decorator's body": (
        "shop/plugins.py",
        "function.__name__",
        "'x'",
        "test_registered",
        EVERYTHING,
    ),
    "a class that registers": ("shop/plugins.py", '"memory"', '"disk"', "test_seen", EVERYTHING),
    "lru_cache": (CACHES, '"lru"', "0", "test_lru", NARROW),
    "a cache in a dict": (CACHES, '"dict"', "0", "test_dict", NARROW),
    "a cache in a global": (CACHES, '"global"', "0", "test_global", NARROW),
    "a caching decorator": (CACHES, '"decorator"', "0", "test_decorator", NARROW),
    "cached_property": (CACHES, '"property"', "0", "test_property", NARROW),
    "a lazy attribute": (CACHES, '"attribute"', "0", "test_attribute", NARROW),
    "a singleton's set-up": (CACHES, '"singleton"', "0", "test_singleton", NARROW),
    "a cached template": ("shop/templates/home.txt", "home", "away", "test_template", NARROW),
    "test data": ("tests/data/order.json", "1", "2", "test_data", NARROW),
    "deleted test data": ("tests/data/order.json", "", None, "test_data", NARROW),
    "a file that appears": ("tests/data/extra.json", None, "", "test_absent", NARROW),
    "a listed folder": ("shop/themes/light.css", None, "", "test_listing", EVERYTHING),
    "package data": ("shop/packaged.txt", "packaged", "x", "test_packaged", NARROW),
    "a subprocess": ("shop/tool.py", "'tool'", "'x'", "test_subprocess", NARROW),
    "a module that appears": ("shop/extra.py", None, "", "test_optional", NARROW),
    "a session fixture's code": ("shop/shared.py", "'connected'", "0", "test_second", NARROW),
    "a fixture": ("tests/conftest.py", "[1, 2]", "[1]", "test_small", NARROW),
    "a new autouse fixture": (
        "tests/conftest.py",
        "@pytest.fixture\n",
        "@pytest.fixture(autouse=True)\ndef a():\n    1 / 0\n\n\n@pytest.fixture\n",
        "test_unrelated",
        EVERYTHING,
    ),
    "a new conftest": (
        "conftest.py",
        None,
        # Collected for doctests, it would clash with the other module named conftest.
        "collect_ignore = ['conftest.py']\ndef pytest_runtest_call():\n    1 / 0\n",
        "test_unrelated",
        EVERYTHING,
    ),
    "configuration": (
        "pyproject.toml",
        "--doctest-modules",
        "--doctest-modules -W error",
        None,
        EVERYTHING,
    ),
    "a test": ("tests/test_prices.py", "== 193", "== 0", "test_large", NARROW),
}


def edit(root, path, old, new):
    file = root / path
    if new is None:
        file.unlink()
    elif old is None:
        file.write_text(new)
    else:
        assert file.read_text().count(old) == 1, old
        file.write_text(file.read_text().replace(old, new))


def restore(root, path):
    if path in FILES:
        (root / path).write_text(FILES[path])
    else:
        (root / path).unlink(missing_ok=True)
