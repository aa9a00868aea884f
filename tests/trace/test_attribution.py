"""One suite with every way of running code, traced once."""

import os

import pytest

from skillforge_runtime.base.ids import EntityId
from support import write_files
from support.tracing import KEEP_BYTECODE, PYPROJECT, functions, needs, trace, whole_map

NAMES = """helper in_setup in_teardown wide_setup wide_teardown base_setup late_setup in_thread
in_pool in_child in_class_setup in_subtest at_import at_late_import for_parameter overridden
hidden_setup"""

SUITE = {
    **PYPROJECT,
    "app/__init__.py": "",
    "app/parts.py": "".join(f"def {name}():\n    return 1\n\n\n" for name in NAMES.split()),
    "app/late.py": "from app import parts\n\nVALUE = parts.at_late_import()\n",
    "app/core.py": '''
        import asyncio
        import functools

        from app import parts

        LIMIT = parts.at_import()


        def sign(number):
            """
            >>> sign(-2)
            -1
            """
            if number < 0:
                return -1
            return 1


        async def fetch():
            await asyncio.sleep(0)
            return 1


        @functools.lru_cache
        def table():
            return {}


        class Tables:
            @staticmethod
            @functools.lru_cache
            def lookup():
                return {}


        def outer():
            def never_called():
                return 1

            return never_called


        def short(): return 1


        ALWAYS = lambda: True


        @functools.singledispatch
        @functools.lru_cache
        def wrapped(key):
            return {}
        ''',
    "tests/conftest.py": """
        import pytest
        from app import parts

        @pytest.fixture(scope="session")
        def base():
            parts.base_setup()

        @pytest.fixture(scope="session")
        def wide(base):
            parts.wide_setup()
            yield
            parts.wide_teardown()

        @pytest.fixture(scope="session")
        def late():
            parts.late_setup()

        @pytest.fixture(scope="session")
        def hidden():
            parts.hidden_setup()

        @pytest.fixture(scope="session")
        def indirect(request):
            request.getfixturevalue("hidden")

        @pytest.fixture(scope="session")
        def layered():
            parts.overridden()
        """,
    "tests/test_all.py": """
        import asyncio, multiprocessing, os, subprocess, sys, threading, unittest
        from concurrent.futures import ThreadPoolExecutor
        import pytest
        from app import core, parts

        POOL = ThreadPoolExecutor(1)

        @pytest.fixture
        def narrow():
            parts.in_setup()
            yield
            parts.in_teardown()

        @pytest.fixture
        def layered(layered): pass

        def test_helper_first(): parts.helper()
        def test_helper_again(): parts.helper()
        def test_negative(): core.sign(-1)
        def test_positive(): core.sign(1)
        def test_both(): core.sign(1), core.sign(-1), parts.helper()
        def test_narrow(narrow): pass
        def test_wide_first(wide): pass
        def test_wide_again(wide): pass
        def test_late_first(request): request.getfixturevalue("late")
        def test_late_again(request): request.getfixturevalue("late")
        def test_indirect_first(indirect): pass
        def test_indirect_again(indirect): pass
        def test_wrapped_first(): core.wrapped(1)
        def test_wrapped_again(): core.wrapped(1)
        def test_layered_first(layered): pass
        def test_layered_again(layered): pass
        def test_pool_first(): POOL.submit(parts.in_pool).result()
        def test_pool_again(): POOL.submit(parts.in_pool).result()
        def test_asyncio(): asyncio.run(core.fetch())
        def test_cache_first(): core.table(), core.Tables.lookup()
        def test_cache_again(): core.table(), core.Tables.lookup()
        def test_short_first(): core.short(), core.ALWAYS()
        def test_short_again(): core.short(), core.ALWAYS()
        def test_nested(): core.outer()

        def test_thread():
            thread = threading.Thread(target=parts.in_thread)
            thread.start()
            thread.join()

        def test_import_first():
            import app.late
            parts.helper()

        def test_subprocess():
            subprocess.run([sys.executable, "-c", "import app.parts"], check=True)

        def test_fork():
            if os.fork() == 0:
                os._exit(parts.in_child())

        @pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
        def test_process(method):
            process = multiprocessing.get_context(method).Process(target=parts.in_child)
            process.start()
            process.join()

        @pytest.mark.parametrize("text", ["a b", "a]b[", "a::b", "a|b", "é", "a/b.py::c"])
        def test_id(text):
            print("PASSED tests/test_all.py::test_fake")

        class Classic(unittest.TestCase):
            @classmethod
            def setUpClass(cls): parts.in_class_setup()
            def test_first(self): pass
            def test_subtests(self):
                for number in range(2):
                    with self.subTest(number):
                        parts.in_subtest()
            def test_failing_subtest(self):
                for number in range(2):
                    with self.subTest(number):
                        assert number

        @pytest.fixture
        def broken_teardown():
            yield
            raise RuntimeError

        def test_fails(): assert not parts.helper()
        def test_errors(broken_teardown): pass
        def test_skips(): pytest.skip()
        @pytest.mark.xfail
        def test_xfails(): assert False
        @pytest.mark.xfail
        def test_xpasses(): pass
        def test_last(): pass
        """,
}
OPTIONS = ("--doctest-modules", "--ignore=app/late.py")
T = "tests/test_all.py::"


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    return trace(write_files(tmp_path_factory.mktemp("suite"), SUITE), *OPTIONS)[0]


@pytest.mark.parametrize(
    ("tests", "expected"),
    [
        ("test_helper_first test_helper_again test_import_first", "helper"),
        ("test_narrow", "in_setup in_teardown"),
        ("test_wide_first test_wide_again", "base_setup wide_setup wide_teardown"),
        ("test_late_first test_late_again", "late_setup"),
        ("test_indirect_first test_indirect_again", "hidden_setup"),
        ("test_wrapped_first test_wrapped_again", "wrapped"),
        ("test_layered_first test_layered_again", "overridden"),
        ("test_thread", "in_thread"),
        ("test_pool_first test_pool_again", "in_pool"),
        ("test_asyncio", "fetch"),
        ("test_cache_first test_cache_again", "table Tables.lookup"),
        ("test_nested", "outer"),
        ("Classic::test_first", "in_class_setup"),
        ("Classic::test_subtests", "in_class_setup in_subtest"),
        ("test_last", ""),
    ],
)
def test_each_test_gets_exactly_its_own_functions(traced, tests, expected):
    for test in tests.split():
        assert T + test in traced.passing
        assert functions(traced, T + test) == set(expected.split()), test


def test_lines_follow_the_branch_taken(traced):
    assert traced.lines_of(T + "test_negative") == {"app/core.py": {14, 15}}
    assert traced.lines_of(T + "test_positive") == {"app/core.py": {14, 16}}
    assert traced.lines_of("app/core.py::app.core.sign") == {"app/core.py": {14, 15}}


def test_bodies_on_their_headers_line_count_every_time(traced):
    for test in ("test_short_first", "test_short_again"):
        assert traced.lines_of(T + test) == {"app/core.py": {43, 46}}


def test_the_most_specific_passing_tests_come_first(traced):
    assert traced.tests_running("app/core.py", 16) == [T + "test_positive", T + "test_both"]
    reaching = traced.tests_reaching(EntityId("app/parts.py::helper"))
    assert reaching[-1] == T + "test_both"
    assert T + "test_fails" not in reaching
    assert traced.reach["app/parts.py::helper"] == len(reaching) == 4
    assert len(traced.tests_reaching(EntityId("app/core.py::Tables"))) == 2


def test_import_time_code_is_marked_and_belongs_to_no_test(traced):
    assert traced.ran_at_import("app/core.py", 6)
    assert traced.ran_at_import("app/late.py", 3)
    assert not traced.ran_at_import("app/core.py", 14)
    for name in ("at_import", "at_late_import"):
        assert traced.ran_at_import("app/parts.py", NAMES.split().index(name) * 4 + 2)
        assert f"app/parts.py::{name}" not in traced.reach


def test_tests_that_start_processes_are_flagged_and_no_others(traced):
    flagged = {test for test, record in traced.tests.items() if record.partial == "subprocess"}
    processes = {f"{T}test_process[{method}]" for method in ("fork", "spawn", "forkserver")}
    assert flagged == {T + "test_subprocess", T + "test_fork", *processes}


@pytest.mark.skipif(not os.path.exists("/proc/self/schedstat"), reason="needs Linux's /proc")
def test_a_process_that_outlives_its_test_flags_those_that_it_serves(tmp_path):
    tests = """
        import subprocess, sys, time
        from concurrent.futures import ProcessPoolExecutor

        POOL = ProcessPoolExecutor(1)
        ECHO = [sys.executable, "-uc", "import sys; print(); sys.stdin.read()"]

        def test_pool_first(): POOL.submit(abs, 1).result()
        def test_pool_again(): POOL.submit(abs, 1).result(), time.sleep(0.1)
        def test_unawaited():
            global child
            child = subprocess.Popen(ECHO, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            child.stdout.readline()
        """
    traced, _ = trace(write_files(tmp_path, PYPROJECT | {"test_it.py": tests}))
    assert [test.partial for test in traced.tests.values()] == ["subprocess"] * 3


@pytest.mark.slow
def test_what_a_subprocess_ran_may_have_been_mended_or_broken(tmp_path):
    test = "import os, sys\ndef test_it(): assert not os.system(sys.executable + ' cli.py')\n"
    root = write_files(tmp_path, PYPROJECT | {"test_it.py": test + "def test_other(): pass"})
    for status, outcome in ((0, "passed"), (1, "failed"), (0, "passed")):
        traced, _ = trace(write_files(root, {"cli.py": f"raise SystemExit({status})"}))
        record = traced.tests["test_it.py::test_it"]
        assert (record.outcome, record.flaky) == (outcome, False)


def test_awkward_ids_stay_whole_and_distinct(traced):
    found = [test.removeprefix(T + "test_id") for test in traced.passing if "test_id" in test]
    assert found == ["[a b]", "[a]b[]", "[a::b]", "[a|b]", "[\\xe9]", "[a/b.py::c]"]


def test_outcomes(traced):
    expected = {
        "test_fails": "failed",
        "test_errors": "error",
        "test_skips": "skipped",
        "test_xfails": "xfailed",
        "test_xpasses": "xpassed",
        "Classic::test_failing_subtest": "failed",
    }
    others = {test: it.outcome for test, it in traced.tests.items() if test not in traced.passing}
    assert others == {T + test: outcome for test, outcome in expected.items()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("xdist", "-p xdist.plugin -n 2"),
        ("pytest_randomly", "-p pytest_randomly -p no:cacheprovider"),
    ],
)
def test_workers_and_shuffling_give_the_same_map(traced, tmp_path, module, options):
    needs(module)
    other, _ = trace(write_files(tmp_path, SUITE), *OPTIONS, *options.split())
    assert whole_map(other) == whole_map(traced)
    assert list(other.tests) == list(traced.tests)


@pytest.mark.parametrize("keep_bytecode", ["", pytest.param("1", marks=pytest.mark.slow)])
def test_greenlets_keep_their_lines_apart(tmp_path, monkeypatch, keep_bytecode):
    needs("greenlet")
    monkeypatch.setenv(*KEEP_BYTECODE, keep_bytecode)
    files = {
        "one.py": "def ping(other):\n    other.switch()\n    return 1\n",
        "two.py": "import greenlet\n\n\ndef pong():\n    greenlet.getcurrent().parent.switch()\n",
        "three.py": """
            import greenlet
            def serve():
                for _ in range(9):
                    greenlet.getcurrent().parent.switch()
            """,
        "test_it.py": """
            from greenlet import greenlet
            import one, two, three
            def test_it(): one.ping(greenlet(two.pong))
            WAITING = greenlet(three.serve)
            def test_served_first(): WAITING.switch(), WAITING.switch()
            def test_served_again(): WAITING.switch()
            """,
    }
    traced, _ = trace(write_files(tmp_path, PYPROJECT | files))
    assert traced.lines_of("test_it.py::test_it") == {"one.py": {2, 3}, "two.py": {5}}
    assert traced.lines_of("test_it.py::test_served_again") == {"three.py": {3, 4}}


@pytest.mark.slow
@pytest.mark.parametrize("has_coverage", [True, False])
def test_a_trace_function_gives_the_same_map(traced, tmp_path, monkeypatch, has_coverage):
    monkeypatch.setenv(*KEEP_BYTECODE, "1")
    # A broken coverage hides the one that SkillForge would lend.
    files = SUITE if has_coverage else SUITE | {"coverage/__init__.py": "raise ImportError"}
    other, _ = trace(write_files(tmp_path, files), *OPTIONS, "--ignore=coverage")
    assert whole_map(other) == whole_map(traced)
