import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.syntax.fingerprint import fingerprint_of, similarity
from support import ROOT
from support.skills import SHIP, TOTAL

# Syntax whose tree or tokens differ between Python versions.
SAMPLE = r"""
@decorate(option=1)
async def strings(name, /, width=10, *rest, flag: bool = False, **more) -> "str":
    return f"{name!r:>{width}} {name=} {{x}}" "plain" f'{name:{width}.{2}f}' f""\
        + u"\U0001fae8\ud800"

class Shape(Base, metaclass=Meta):
    sides: int = 0x10
    def area(self):
        match self.kind:
            case {"a": [1, *others], **rest} | Point(x=None) if rest:
                return -1.5e300, 2j, b"\xff", ..., None, True
            case _:
                del self.cache[1:2, ::3]
    @property
    def size(self): return self._size
    @size.setter
    def size(self, value): self._size = value

def flow(source):
    global counter
    from . import sibling as other
    try:
        with open(source) as a, lock:
            yield from (n for n in a if (m := n) is not None)
    except* (OSError, KeyError) as error:
        raise Failure from error
    finally:
        assert counter, lambda x=1, *, y: {**x, y: [*x]}
"""
GOLDEN = {
    "a.py": (
        "1:221aaa6d:BWQF8gn+CgMKEQrJEFUQzhGvEw8UVBiGGYEaChr0G7wdlR2oHcog+CJSIpYn9"
        "ikmKhkvsTMEM0k1VzZVOLY7ZzuNO8k9FkCjQ5dD2EUkTtBPJ0/LUMZShVQ9VMxWvVbw"
    ),
    "a.py::strings": (
        "1:35827458:Ea8TDxRUIlIn9jNJNVc2VTi2VMxaOFsybSJw3nPrfnuFYpPNlMWkZKkGsuW48uLi87g="
    ),
    "a.py::Shape": (
        "1:67184c10:Cf4KAwoREFUQzhMPGIYaChr0G7wdyiKWKSYqGTtnQ5dD2EUkTtBPJ1DGVD1Wv"
        "VpqX7Vhq2cyb2Bvv3HOe8F8mX72fx+FYoc5jIWP1pKnkreaEJx9ocei7aUCqZOs27AY"
    ),
    "a.py::Shape.size": ("1:1cf79622:Ew8dyikmOCg7Z2BHb7/IZtNg"),
    "a.py::flow": (
        "1:9f15bf13:BWQF8goDCskQVRmBGvQdlR2oIPgvsTMEO407yT0WQKNPy1KFYD9hUWUna2huK"
        "G7IdTp9yn4ZgWeJa46Vj6KYK6feqf+sUMC4wkPJy9UZ1lfW3dwI4LThheHb4zXup/pd"
    ),
}


def of(source, name="total"):
    return fingerprint_of(
        EntityId(f"a.py::{name}"), source.encode() if isinstance(source, str) else source
    )


def other_pythons():
    found = {shutil.which(f"python3.{minor}") for minor in range(11, 20)}
    found |= set(map(str, Path.home().glob(".pyenv/versions/3.1[1-9]*/bin/python")))
    found |= set(map(str, Path.home().glob(".local/share/uv/python/*-3.1[1-9]*/bin/python")))
    return sorted({os.path.realpath(path) for path in found if path and "shims" not in path})


@pytest.mark.parametrize("python", sorted({os.path.realpath(sys.executable), *other_pythons()}))
def test_golden_fingerprints_on_every_python(python):
    script = (
        "import json, sys; from skillforge_runtime.syntax.fingerprint import fingerprint_of\n"
        "from skillforge_runtime.base.ids import EntityId\n"
        "source, names = json.load(sys.stdin)\n"
        "print(json.dumps({it: fingerprint_of(EntityId(it), source.encode()) for it in names}))"
    )
    task = json.dumps([SAMPLE, list(GOLDEN)])
    run = subprocess.run(
        [python, "-Bc", script], cwd=ROOT, input=task, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout) == GOLDEN


@pytest.mark.parametrize(
    "variant",
    [
        f"import os\n\n\ndef first(): pass\n{TOTAL}",
        TOTAL.replace("    if not", '    """A docstring."""\n    # a comment\n\n    if not'),
        TOTAL.replace('"empty basket"', "\n'empty '\n  'basket',\n"),
        TOTAL.replace('"empty basket"', 'f"empty basket"'),
        TOTAL.replace("max(cents, 0)", "(max((cents),0x0))"),
        TOTAL.replace("    ", "\t"),
        b"\xef\xbb\xbf" + TOTAL.replace("\n", "\r\n").encode(),
        f"# coding: latin-1\n# caf\xe9\n{TOTAL}".encode("latin-1"),
        "if True:\n" + "".join(f"    {line}\n" for line in TOTAL.splitlines()),
    ],
)
def test_comments_formatting_and_position_do_not_count(variant):
    assert of(variant) == of(TOTAL)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("return a - b", "return b - a"),
        ("return a < b", "return a <= b"),
        ("return 1", "return True"),
        ("return 'a'", "return a"),
        ("return (a + b) * c", "return a + b * c"),
        ("return g(a, h(b))", "return g(a(h), b)"),
        ("return a[b:]", "return a[:b]"),
        ("if a:\n  b()\n  c()", "if a:\n  b()\n c()"),
        ("return f'{a!r}'", "return f'{a}'"),
    ],
)
def test_a_change_of_meaning_counts(before, after):
    first, second = (of(f"def total():\n {body}") for body in (before, after))
    assert first != second
    assert similarity(first, second) < 1


def test_similarity_falls_with_the_size_of_the_change():
    edited = TOTAL.replace("// 100", "/ 100")
    halved = "".join(TOTAL.splitlines(keepends=True)[:3])
    scores = [
        similarity(of(TOTAL), it) for it in (of(TOTAL), of(edited), of(halved), of(SHIP, "ship"))
    ]
    assert scores == sorted(set(scores), reverse=True)
    assert scores[0] == 1
    assert scores[-1] < 0.2


def test_its_own_name_does_not_count_even_in_recursion():
    source = "def {0}(tree):\n    return [{0}(it) for it in tree.get('children')]"
    assert of(source.format("get"), "get") == of(source.format("walk"), "walk")


def test_a_setter_counts_with_its_getter():
    assert of(SAMPLE.replace("_size = value", "_size = 0"), "Shape.size") != of(
        SAMPLE, "Shape.size"
    )


def test_it_stays_small_for_long_and_deep_code():
    branches = "".join(f"    elif x == {n}: return 'case {n}'\n" for n in range(400))
    assert len(of(f"def total(x):\n    if x: return {' + '.join('x' * 400)}\n{branches}")) < 150


def test_what_is_absent_or_unparsable_has_none():
    assert of(TOTAL, "other") is None
    assert of("def total(:") is None
    assert fingerprint_of(EntityId("a.sql::total"), b"select 1") is None


def test_other_languages_are_compared_by_their_words():
    query = fingerprint_of(EntityId("a.sql"), b"select name\nfrom users\n")
    assert query == fingerprint_of(EntityId("a.sql"), b"  select  name\r\n\r\nfrom users")
    assert 0 < similarity(query, fingerprint_of(EntityId("a.sql"), b"select name\nfrom orders")) < 1


@pytest.mark.parametrize("other", ["", "nonsense", "1:0:!!é", "2:abc:AAAA"])
def test_an_unreadable_fingerprint_resembles_nothing(other):
    assert similarity(of(TOTAL), other) == 0
