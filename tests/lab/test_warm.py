"""A fork is used where it must agree with a new process, and only there."""

import sys

import pytest

from support import write_files
from support.lab import edited, lab_on, verdict_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="verdicts fork on Linux only")

FILES = {
    "shop.py": """
        from __future__ import annotations
        import functools

        LIMIT = 10

        def plain(number: Undefined = 1):
            return number + 1

        def at_import(kind):
            if kind == "late":
                return "late value"
            return "early value"

        EARLY = at_import("early")

        def logged(function):
            spare = 0
            @functools.wraps(function)
            def wrapper(*arguments):
                return function(*arguments)
            return wrapper

        @logged
        def decorated():
            return "inner"

        def factory():
            @logged
            def made():
                return "made"
            return made

        made = factory()

        @functools.lru_cache
        def cached():
            return "cached"

        def parameters():
            return [1]

        def ticks():
            yield "tick"

        TICKS = ticks()

        def maybe_generator(flag):
            if flag:
                print("never")
            return LIMIT

        BOUND = maybe_generator(False)

        class Base:
            def name(self):
                return "base"

        class Child(Base):
            __hidden = "hidden"

            def name(self):
                return super().name() + self.__hidden

            @property
            def size(self):
                return 1

            @size.setter
            def size(self, value):
                self.stored = value

        def last():
            if plain() != 2:
                raise ValueError("moved")
    """,
    "late.py": "def value():\n    return 'late'\n",
    "read.py": "def source():\n    return 'text'\n",
    "conftest.py": """
        import pathlib, random, tempfile, pytest
        random.seed(1)
        WORK = pathlib.Path(tempfile.mkdtemp())
        (WORK / "seed").write_text("seed")
        SHARED = open(WORK / "seed")
        def pytest_collectstart(collector):  # as pytest-asyncio, which wraps it each time
            assert not (isinstance(collector, pytest.Module) and hasattr(collector, "started"))
            collector.started = True
        @pytest.fixture
        def work(): return WORK, SHARED
    """,
    "test_shop.py": """
        import inspect, random, subprocess, sys, pytest, read, shop
        from shop import plain
        SOURCE = inspect.getsource(read.source)

        def test_plain(): assert plain() == 2
        def test_early(): assert shop.EARLY == "early value"
        def test_branch(): assert shop.at_import("late") == "late value"
        def test_decorated(): assert shop.decorated() == "inner"
        def test_made(): assert shop.made() == "made"
        def test_cached(): assert shop.cached() == "cached"
        @pytest.mark.parametrize("n", shop.parameters(), ids=["one"])
        def test_parameter(n): assert n == 1
        def test_ticks(): assert next(shop.TICKS) == "tick"
        def test_bound(): assert shop.BOUND == 10
        def test_child(): assert shop.Child().name() == "basehidden"
        def test_setter():
            child = shop.Child(); child.size = 5
            assert (child.size, child.stored) == (1, 5)
        def test_last(): shop.last()
        def test_source(): assert "text" in SOURCE
        def test_late(): import late; assert late.value() == "late"
        def test_subprocess():
            subprocess.run([sys.executable, "-c", "import shop; shop.last()"], check=True)
        def test_seed(): assert random.random() == random.Random(1).random()
        def test_reads(work): assert work[1].read() == "seed"
        def test_consumes(work): (work[0] / "seed").unlink()
    """,
    "sub/conftest.py": "import pytest\n@pytest.fixture\ndef local(): return 2",
    "sub/test_sub.py": "import shop\ndef test_sub(local): assert shop.plain() == local",
}
SWAPPED = [
    ("plain", "number + 1", "number + 2"),
    ("branch", '"late value"', "None"),
    ("decorated", '"inner"', "None"),
    ("decorated", "return function(*arguments)", "function(*arguments)"),
    ("made", 'return "made"', "return None"),
    ("cached", 'return "cached"', "return None"),
    ("child", "super().name() + self.__hidden", "self.__hidden + super().name()"),
    ("setter", "self.stored = value", "self.stored = None"),
    ("last", "    return number + 1", "    number += 1\n\n    return number + 1"),
    ("subprocess", "number + 1", "number"),
]
NOT_SWAPPED = [
    ("early", '"early value"', "None"),
    ("parameter[one]", "[1]", "[2]"),
    ("plain", "Undefined = 1", "Undefined = 2"),
    ("bound", "LIMIT = 10", "LIMIT = 11"),
    ("bound", 'print("never")', "yield"),
    ("ticks", '"tick"', "None"),
    ("decorated", "return function(*arguments)", "return spare"),
    ("plain", "    return number + 1\n", "    return number + 1\nplain = int\n"),
]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with lab_on(write_files(tmp_path_factory.mktemp("warm"), FILES)) as lab:
        yield lab


def verdict_on(lab, test, changes, **options):
    return verdict_of(lab, changes, [f"test_shop.py::test_{test}"], seconds=0.1, **options)


@pytest.mark.parametrize(("test", "old", "new"), SWAPPED + NOT_SWAPPED)
def test_a_change_takes_effect_and_is_swapped_only_where_that_is_safe(lab, test, old, new):
    verdict = verdict_on(lab, test, edited(lab, "shop.py", old, new))
    assert (verdict.outcome, verdict.warm) == ("failed", (test, old, new) in SWAPPED)
    assert verdict_on(lab, test, {}).outcome == "passed"


@pytest.mark.slow
@pytest.mark.parametrize(("test", "old", "new"), SWAPPED + NOT_SWAPPED)
def test_a_new_process_agrees(lab, test, old, new):
    changes = edited(lab, "shop.py", old, new)
    warm, fresh = (verdict_on(lab, test, changes, fresh=it).failures[0] for it in (False, True))
    assert (warm.exception, warm.frames) == (fresh.exception, fresh.frames)


def test_an_assignment_in_a_branch_that_never_ran_still_counts(lab):
    verdict = verdict_on(lab, "bound", edited(lab, "shop.py", 'print("never")', "LIMIT = 0"))
    assert verdict.reason == "collection error" and "UnboundLocalError" in verdict.detail


def test_several_functions_at_once_and_the_lines_after_them(lab):
    source = lab.snapshot.read("shop.py").replace(b"number + 1", b"(\n        number\n    )")
    source = source.replace(b'return "base"', b'name = "other"\n        return name')
    verdict = verdict_of(
        lab, {"shop.py": source}, ["test_shop.py::test_child", "test_shop.py::test_last"], seconds=0
    )
    frame = verdict.failures[1].frames[-1]
    assert verdict.warm and b"moved" in source.splitlines()[frame.line - 1]


def test_late_imports_see_the_change_and_source_read_early_is_not_swapped(lab):
    late = verdict_on(lab, "late", edited(lab, "late.py", "'late'", "None"))
    read = verdict_on(lab, "source", edited(lab, "read.py", "'text'", "None"))
    assert [(it.outcome, it.warm) for it in (late, read)] == [("failed", True), ("failed", False)]


def test_a_file_collected_later_has_its_fixtures(lab):
    verdict = verdict_of(
        lab, {}, ["test_shop.py::test_plain", "sub/test_sub.py::test_sub"], seconds=0
    )
    assert (verdict.outcome, verdict.warm) == ("passed", True)


@pytest.mark.parametrize("test", ["seed", "reads", "consumes"])
def test_each_fork_finds_what_the_collection_left(lab, test):
    verdicts = [verdict_on(lab, test, {}) for _ in range(2)]
    assert [(it.outcome, it.warm) for it in verdicts] == [("passed", True)] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "at_import",
    [
        "import threading, time; threading.Thread(target=time.sleep, args=[999]).start()",
        "import socket; pair = socket.socketpair()",
        "import sys; sys.settrace(lambda *_: None)",
        "import os, sys; os.system(sys.executable + ' late.py')",
        "import subprocess; subprocess.run(['python', 'late.py'])",
    ],
)
def test_a_collection_that_a_fork_could_not_carry_on_from(at_import, tmp_path):
    test = f"{at_import}\nimport late\ndef test_it(): assert late.value()"
    with lab_on(write_files(tmp_path, {"late.py": FILES["late.py"], "test_shop.py": test})) as lab:
        verdicts = [verdict_on(lab, "it", it) for it in ({}, edited(lab, "late.py", "'late'", "0"))]
    assert [(it.outcome, it.warm) for it in verdicts] == [("passed", False), ("failed", False)]


@pytest.mark.slow
def test_a_test_that_nobody_asks_for_is_not_collected(tmp_path):
    tests = """
        import pytest
        @pytest.mark.parametrize("number", range(10**9))
        def test_endless(number): pass
        def test_it(): pass
    """
    with lab_on(write_files(tmp_path, {"test_shop.py": tests}), memory_mb=512) as lab:
        verdicts = [verdict_on(lab, "it", {}, fresh=it) for it in (False, True)]
    assert [(it.outcome, it.warm) for it in verdicts] == [("passed", True), ("passed", False)]


@pytest.mark.slow
def test_a_repository_that_is_a_pytest_plugin(tmp_path):
    files = {
        "pytest.ini": "[pytest]\naddopts = -p plugin",
        "plugin.py": """
            import pytest
            def make():
                return 1
            MADE = make()
            @pytest.fixture
            def made(): return MADE
        """,
        "test_shop.py": "def test_it(made): assert made == 1",
    }
    with lab_on(write_files(tmp_path, files)) as lab:
        assert (
            verdict_on(lab, "it", edited(lab, "plugin.py", "return 1", "return 2")).outcome
            == "failed"
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    "encode",
    [
        lambda it: b"\xef\xbb\xbf" + it.encode(),
        lambda it: f"# coding: latin-1\n{it}".replace("\n", "\r\n").encode("latin-1"),
    ],
)
def test_encodings_line_ends_and_doctests(encode, tmp_path):
    source = 'def accent():\n\t"""\n\t>>> accent() == chr(233)\n\tTrue\n\t"""\n\treturn "é"'
    write_files(
        tmp_path, {"pytest.ini": "[pytest]\naddopts = --doctest-modules", "word.py": encode(source)}
    )
    with lab_on(tmp_path) as lab:
        for ending, outcome in (('"é" + ""', "passed"), ('"è"', "failed")):
            changes = {"word.py": encode(source.replace('"é"', ending))}
            verdict = verdict_of(lab, changes, ["word.py::word.accent"], seconds=0)
            assert (verdict.outcome, verdict.warm) == (outcome, True)
