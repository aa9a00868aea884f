"""Ways to load and look at code, which altering its bytecode must neither break nor miss."""

import marshal
import shutil
import sys

import pytest

from support import write_files
from support.tracing import FLAG, PYPROJECT, functions, plugin_python, run_pytest, trace

APP = """
    from __future__ import annotations

    def add(a: Unknown, b):
        "Adds."
        return a + b

    def counter():
        def count():
            return 1
        return count

    def numbers():
        yield 1
        yield 2
    """
SCRIPT = """
    def main():
        return 1

    if __name__ == "__main__":
        main()
    else:
        unused = 1
    """
TESTS = """
    import builtins, importlib, inspect, os, pickle, runpy, sys, threading, traceback
    import importlib.machinery, importlib.util
    from marshal import dumps, loads
    import pytest
    import app, early

    def compiled(name):
        with open(name) as file:
            return compile(file.read(), os.path.abspath(name), "exec")

    def test_looks_the_same():
        assert app.add.__doc__ == "Adds." and app.counter.__doc__ is None
        assert inspect.getsource(app.add).endswith("return a + b\\n")
        assert pickle.loads(pickle.dumps(app.add)) is app.add
        with pytest.raises(TypeError) as raised:
            app.add(1, "")
        assert traceback.extract_tb(raised.tb)[-1].line == "return a + b"
        assert raised.tb.tb_next.tb_frame.f_code in {app.add.__code__}

    def test_signature():
        assert inspect.signature(app.add).parameters["a"].annotation == "Unknown"

    def test_assertions_are_rewritten():
        with pytest.raises(AssertionError, match="assert 3 == 4"):
            assert app.add(1, 2) == 4

    def test_reloaded(): importlib.reload(app).counter()()
    def test_run_as_a_script(): runpy.run_path(os.path.abspath("script.py"), run_name="__main__")
    def test_loaded_before_tracing(): early.made(), early.make()()

    def test_stored_after_it_ran():
        code = compiled("script.py")
        exec(code, {"__name__": "first"})
        exec(loads(dumps(code)), {"__name__": "second"})
        exec(code, {"__name__": "__main__"})

    def test_own_loader():
        class Loader(importlib.machinery.SourceFileLoader):
            def exec_module(self, module): exec(compiled("script.py"), vars(module))
        spec = importlib.util.spec_from_loader("other", Loader("other", "script.py"))
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        module.main()

    def test_imported_by_a_thread():
        thread = threading.Thread(target=lambda: __import__("threaded").main())
        thread.start()
        thread.join()

    def test_loaded_with_mocked_builtins():
        code, names = compiled("script.py"), {"__name__": "__main__"}
        broken = dict.fromkeys("len type id bytes tuple enumerate sorted zip any min".split())
        real = dict(vars(builtins))
        vars(builtins).update(broken)
        try:
            exec(code, names)
        finally:
            vars(builtins).update(real)

    def test_no_trace_function_is_left(): assert sys.gettrace() is None
    """
EARLY = "def make():\n    def inner():\n        return 1\n    return inner\n\n\nmade = make()\n"
FILES = {**PYPROJECT, "app.py": APP, "script.py": SCRIPT, "threaded.py": SCRIPT, "early.py": EARLY}
T = "test_it.py::test_"


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    root = write_files(tmp_path_factory.mktemp("suite"), FILES | {"test_it.py": TESTS})
    return trace_after_early(root)


def trace_after_early(root):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_PLUGINS", "early")  # loaded before the recorder starts
        return trace(root)[0]


def test_every_test_passes_and_is_traced_in_full(traced):
    assert {(it.outcome, it.partial) for it in traced.tests.values()} == {("passed", "")}
    assert len(traced.tests) == 11


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("looks_the_same", {"app.py": {5}}),
        ("reloaded", {"app.py": {1, 3, 7, 8, 9, 10, 12}}),
        ("run_as_a_script", {"script.py": {1, 2, 4, 5}}),
        ("loaded_before_tracing", {"early.py": {2, 3, 4}}),
        ("stored_after_it_ran", {"script.py": {1, 2, 4, 5, 7}}),
        ("own_loader", {"script.py": {1, 2, 4, 7}}),
        ("imported_by_a_thread", {"threaded.py": {1, 2, 4, 7}}),
        ("loaded_with_mocked_builtins", {"script.py": {1, 2, 4, 5}}),
    ],
)
def test_lines_are_exact_however_code_is_loaded(traced, test, expected):
    assert traced.lines_of(T + test) == expected


@pytest.mark.parametrize(
    "statement",
    [
        "assert marshal.loads(marshal.dumps(app.add.__code__)).co_name == 'add'",
        "assert 'LOAD_CONST' not in [it.opname for it in dis.get_instructions(app.add)]",
        pytest.param("app.add = type(app.add)(unprobed(), {})", marks=pytest.mark.slow),
        pytest.param("app.add.__code__ = unprobed()", marks=pytest.mark.slow),
    ],
)
def test_code_that_must_do_without_probes_is_still_traced(tmp_path, statement):
    helper = """
        import app
        def unprobed():
            with open(app.__file__) as file:
                module = compile(file.read(), app.__file__, "exec")
            return next(it for it in module.co_consts if getattr(it, "co_name", "") == "add")
        """
    tests = f"""
        import dis, marshal, app
        from helper import unprobed
        def test_first():
            {statement}
            app.add(1, 2)
        def test_later():
            import script
            app.add(1, 2), script.main()
        """
    traced, _ = trace(write_files(tmp_path, FILES | {"helper.py": helper, "test_it.py": tests}))
    assert {(it.outcome, it.partial) for it in traced.tests.values()} == {("passed", "")}
    assert traced.lines_of(T + "first")["app.py"] == {5}
    assert traced.lines_of(T + "later") == {"app.py": {5}, "script.py": {2}}
    assert traced.ran_at_import("script.py", 7)
    assert not traced.ran_at_import("script.py", 5)


@pytest.mark.slow
def test_code_that_was_noted_before_tracing_keeps_its_identity(tmp_path):
    early = EARLY + "KNOWN = {make.__code__}\n"
    tests = (
        "import early\ndef test_it(): assert early.make() and early.make.__code__ in early.KNOWN"
    )
    traced = trace_after_early(write_files(tmp_path, {"early.py": early, "test_it.py": tests}))
    assert traced.passing
    assert functions(traced, T + "it") == {"make"}


@pytest.mark.slow
def test_a_thread_that_the_trace_function_cannot_reach_is_reported(tmp_path):
    tests = """
        import dis, app
        from concurrent.futures import ThreadPoolExecutor
        POOL = ThreadPoolExecutor(1)
        def test_before(): POOL.submit(app.add, 1, 2).result()
        def test_during(): dis.dis(app.add), POOL.submit(app.add, 1, 2).result()
        def test_shutdown(): POOL.shutdown()
        def test_after(): app.add(1, 2)
        """
    traced, _ = trace(write_files(tmp_path, FILES | {"test_it.py": tests}))
    for test in ("before", "during", "after"):
        is_whole = functions(traced, T + test) == {"add"}
        assert is_whole != bool(traced.tests[T + test].partial)
    assert not traced.tests[T + "after"].partial


@pytest.mark.slow
@pytest.mark.skipif(plugin_python() != sys.executable, reason="reads this version's bytecode")
def test_cached_bytecode_is_what_a_plain_run_writes(tmp_path):
    tests = "import app\ndef test_it(): assert app.add(1, 2) == 3"
    root = write_files(tmp_path, FILES | {"test_it.py": tests})
    caches = []
    for flags in ([], [FLAG]):
        run_pytest(root, *flags, env={"PYTHONDONTWRITEBYTECODE": ""})
        files = sorted(root.glob("__pycache__/*.pyc"))
        caches.append([marshal.loads(it.read_bytes()[16:]) for it in files])
        shutil.rmtree(root / "__pycache__")
    assert len(caches[0]) == 2
    assert caches[0] == caches[1]
