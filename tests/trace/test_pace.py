"""Tracing in several processes, and carrying on after a cut."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from pytest_skillforge.runners import tracing
from support import write_files
from support.tracing import PYPROJECT, functions, stored, trace

APP = "def one():\n    return 1\n\ndef two():\n    return 2\n"


def project(folder, **tests):
    """The tests know `OUTSIDE`, a folder that all copies share, and can `wait_for` a file in it."""
    helpers = f"""
        import pathlib, time
        OUTSIDE = pathlib.Path({str(folder)!r})
        def wait_for(name, seconds=60):
            end = time.monotonic() + seconds
            while not (OUTSIDE / name).exists() and time.monotonic() < end:
                time.sleep(0.02)
    """
    opening = "import app, os\nfrom outside import OUTSIDE, wait_for\n"
    files = {f"tests/{name}.py": opening + "\n".join(lines) for name, lines in tests.items()}
    return write_files(
        folder / "repo", {**PYPROJECT, "app.py": APP, "outside.py": helpers, **files}
    )


MANY = [f"def test_{number}(): assert app.two()" for number in range(40)]


def test_processes_share_the_files_and_what_failed_beside_another_is_tried_alone(tmp_path):
    root = project(
        tmp_path,
        test_a=[
            "def test_first(): assert app.one()",
            "def test_holds_the_port():",
            "    (OUTSIDE / 'port').touch(); wait_for('tried'); (OUTSIDE / 'port').unlink()",
            "def test_last(): pass",
        ],
        test_b=[
            "def test_needs_the_port():",
            "    is_free = not (OUTSIDE / 'port').exists()",
            "    with open(OUTSIDE / 'tried', 'a') as file: file.write(f'{is_free} ')",
            "    assert is_free and app.two()",
            "def test_broken(): assert app.one() == 0",
        ],
        test_c=MANY,
    )
    traced, rows = trace(root, jobs=2)
    assert (tmp_path / "tried").read_text() == "False True "
    assert (rows["traced now"].count, rows["passing tests"].count) == (45, 44)
    assert rows["tests that fail"].examples == ("tests/test_b.py::test_broken",)
    assert functions(traced, "tests/test_a.py::test_first") == {"one"}
    assert functions(traced, "tests/test_b.py::test_needs_the_port") == {"two"}


@pytest.mark.slow
def test_a_suite_that_holds_a_connection_stays_in_one_process(tmp_path, monkeypatch):
    monkeypatch.setattr(tracing, "_SECONDS_TO_JUDGE_THE_RATE", 0)
    with socket.create_server(("127.0.0.1", 0)) as service:
        root = project(
            tmp_path,
            test_a=[
                "import socket",
                "with open(OUTSIDE / 'started', 'a') as file: file.write('x')",
                f"DATABASE = socket.create_connection({service.getsockname()!r})",
                "def test_first(): assert app.one()",
                "def test_slow(): wait_for('nothing', 2)",
            ],
            test_c=MANY,
        )
        assert len(trace(root, jobs=2)[0].passing) == 42
    assert (tmp_path / "started").read_text() == "x"


@pytest.mark.parametrize("cut", ["time", pytest.param("interrupt", marks=pytest.mark.slow)])
def test_a_trace_that_is_cut_off_carries_on_and_puts_the_slow_test_last(tmp_path, monkeypatch, cut):
    log = "with open(OUTSIDE / 'log', 'a') as file: file.write({!r})".format
    root = project(
        tmp_path,
        test_a=[
            # Records are written every three seconds.
            f"def test_failing():\n    {log('failing ')}\n    wait_for('nothing', 3.1); 1 / 0",
            f"def test_slow():\n    {log('slow ')}\n    (OUTSIDE / 'slow').touch(); wait_for('go')",
            f"def test_last():\n    {log('last ')}\n    assert app.one()",
        ],
    )
    deadline = time.monotonic() + 1000

    def clock():
        if not (tmp_path / "slow").exists():
            return time.monotonic()
        if cut == "interrupt" and not (tmp_path / "pressed").exists():
            (tmp_path / "pressed").touch()
            raise KeyboardInterrupt
        return deadline

    with monkeypatch.context() as patch:
        patch.setattr(tracing, "time", SimpleNamespace(monotonic=clock))
        if cut == "interrupt":
            with pytest.raises(KeyboardInterrupt):
                trace(root)
        else:
            _, rows = trace(root, deadline=deadline)
            assert rows["tests not traced yet (--max-minutes)"].count == 2
    assert list(stored(root).tests) == ["tests/test_a.py::test_failing"]
    (tmp_path / "go").touch()
    _, rows = trace(root)
    assert (rows["traced now"].count, rows["passing tests"].count) == (2, 2)
    assert (tmp_path / "log").read_text() == "failing slow last slow "


@pytest.mark.slow
def test_passes_are_stored_while_the_trace_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(tracing, "_SECONDS_BETWEEN_SAVES", 0.2)
    root = project(
        tmp_path,
        test_a=[
            "def test_failing(): 1 / 0",
            "def test_passing(): wait_for('nothing', 3.1)",
            "def test_slow(): wait_for('go')",
        ],
    )
    with ThreadPoolExecutor() as pool:
        running = pool.submit(trace, root)
        while not (running.done() or stored(root).tests):
            time.sleep(0.2)
        so_far = list(stored(root).tests)
        (tmp_path / "go").touch()
    assert so_far == ["tests/test_a.py::test_passing"]
    assert len(running.result()[0].passing) == 2
