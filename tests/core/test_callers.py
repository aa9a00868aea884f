"""A caller is named only where the name means that definition, and `show` prints it."""

import pytest

from pytest_skillforge.codemap.callers import callers_of
from pytest_skillforge.repo import Checkout
from skillforge_runtime.base import EntityId
from support import write_files
from support.skills import invoke, replace_in, shop_library, three_skills, trace_tests

PACKAGE = {
    "src/app/__init__.py": "from .codec import loads as parse\nfrom .codec import *\n",
    "src/app/codec.py": """
        import json

        def loads(text):
            return json.loads(text)

        class Codec:
            def read(self):
                return self.loads()

            def loads(self):
                return loads("1")

            @staticmethod
            def plain(self):
                return self.loads()

            def other(self, codec):
                return codec.loads(), lambda self: self.loads()
        """,
    "src/app/json.py": "def loads(text): ...\n",
}


def callers(root, name, files=None):
    write_files(root, PACKAGE | (files or {}))
    return [call.caller for call in callers_of(EntityId(f"src/app/{name}"), Checkout(root))]


def test_a_wrapper_of_a_library_function_with_its_name_is_not_its_own_caller(tmp_path):
    files = {"src/app/use.py": "import json\ndef f(): return json.loads('1')"}
    assert callers(tmp_path, "codec.py::loads", files) == ["src/app/codec.py::Codec.loads"]
    assert callers(tmp_path, "json.py::loads", files) == []


def test_a_method_is_called_through_its_own_object_or_its_class(tmp_path):
    use = """
        from app.codec import Codec as C
        def f(it): return C.loads(it)
        class Unrelated:
            def g(self): return self.loads()
        """
    assert callers(tmp_path, "codec.py::Codec.loads", {"src/app/use.py": use}) == [
        "src/app/codec.py::Codec.read",
        "src/app/use.py::f",
    ]


@pytest.mark.parametrize(
    "code",
    [
        "from app.codec import loads\ndef f(): loads()",
        "from .codec import loads as read\ndef f(): read()",
        "from app import parse\ndef f(): parse()",
        "from app import (parse\n  as p)\ndef f(): p()",
        "from app import loads\ndef f(): loads()",
        "from app import *\ndef f(): loads()",
        "from . import codec\ndef f(): codec.loads()",
        "import app.codec\ndef f(): app.codec.loads()",
        "import app.codec as c\ndef f(): c.loads()",
        "import app\ndef f(): app.parse()",
        "def f():\n from .codec import loads\n return [loads(it) for it in ()]",
        "from .codec import loads\ndef f():\n def g(loads=loads()): loads()",
        "from .codec import loads\ndef f():\n [loads for loads in ()]\n loads()",
        "from .codec import loads\ndef f():\n @loads\n def g(): ...",
    ],
)
def test_a_name_that_resolves(tmp_path, code):
    assert callers(tmp_path, "codec.py::loads", {"src/app/use.py": code})[1:] == [
        "src/app/use.py::f"
    ]


@pytest.mark.parametrize(
    "code",
    [
        "def f(loads): loads()",
        "def f(*, loads):\n def g(): loads()",
        "def f():\n loads()\n loads = 1",
        "def f(): [loads() for loads in ()]",
        "def f(): [(loads := it) for it in ()], loads()",
        "def f(): return lambda loads: loads()",
        "def f():\n with open() as loads: loads()",
        "def f():\n try: ...\n except E as loads: loads()",
        "def f(it):\n match it:\n  case [loads]: loads()",
        "def f():\n from json import loads\n loads()",
        "def f(it): it.loads(), 'loads()'  # loads()",
        "def loads(): ...\ndef f(): loads()",
        "try: from fast import loads\nexcept ImportError: pass\ndef f(): loads()",
        "def g():\n global loads\n loads = 1\ndef f(): loads()",
        "def f(): loads(",
    ],
)
def test_a_name_that_is_shadowed_or_in_doubt(tmp_path, code):
    files = {"src/app/use.py": f"from app.codec import loads\n{code}"}
    assert callers(tmp_path, "codec.py::loads", files)[1:] == []


def test_imports_that_lead_nowhere(tmp_path):
    files = {
        "src/app/a.py": "from .b import loads\nloads()",
        "src/app/b.py": "from .a import loads\nfrom .b import *",
        "src/app/c.py": "from codec import loads\nloads()",
        "src/app/d.py": "from .codec import loads\n__all__ = []",
        "src/app/e.py": "from .d import *\nloads()",
        "src/app/plain/yaml.py": "def load(): ...",
        "src/app/plain/use.py": "import yaml\nyaml.load()",
    }
    assert callers(tmp_path, "codec.py::loads", files) == ["src/app/codec.py::Codec.loads"]
    assert callers(tmp_path, "plain/yaml.py::load", files) == []


def test_show_gives_the_place_tests_callers_and_skills(tmp_path):
    library = shop_library(tmp_path)
    library.save(three_skills(library))
    files = {
        "shop/till.py": "from shop import cart\n\ndef pay(items):\n    return cart.total(items)\n",
        "tests/test_till.py": """
            import pytest
            from shop.cart import total

            def test_empty():
                pytest.raises(ValueError, lambda: total([]))
            """,
    }
    write_files(tmp_path, files)
    assert "Unknown until" in invoke(library, "show", "shop/cart.py::total").stdout
    trace_tests(tmp_path)
    place, tests, called, skills = invoke(library, "show", "shop/cart.py::total").stdout.split(
        "\n\n"
    )
    assert place == "shop/cart.py::total  (function, lines 1-6)"
    assert tests.splitlines()[1:] == ["    tests/test_till.py::test_empty"]
    assert called.splitlines()[1:] == ["    shop/till.py::pay  (line 4)"]
    assert "Money is whole cents" in skills
    unused = invoke(library, "show", "shop/till.py::pay").stdout
    assert "None of the passing tests" in unused
    assert "Called by" not in unused
    replace_in(tmp_path / "shop/cart.py", "empty basket", "nothing")
    assert "out of date" in invoke(library, "show", "shop/cart.py::total").stdout


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("shop/cart.py::add", "Did you mean shop/cart.py::Basket.add?"),
        ("shop/cart.py::totl", "Did you mean shop/cart.py::total?"),
        ("shop/cart.py::", "defines no class or function"),
        ("shop/gone.py::total", "no file shop/gone.py"),
        ("shop/broken.py::f", "does not parse"),
    ],
)
def test_show_explains_a_name_that_it_cannot_find(tmp_path, name, expected):
    library = shop_library(write_files(tmp_path, {"shop/broken.py": "def f(:"}))
    assert expected in invoke(library, "show", name, exit_code=1).stderr
