"""What every back end promises, and what those that isolate promise besides."""

import os
import signal
import socket
import subprocess
import sys
import textwrap

import pytest

from pytest_skillforge.sandbox.protocol import Access
from support import write_files
from support.lab import (
    BACKENDS,
    CALC,
    DOUBLE,
    ISOLATING,
    ORIGINAL,
    TEST_CALC,
    contents_of,
    eventually,
    lab_on,
    processes_with,
    settings_for,
    unique_pause,
)

BROKEN = {"calc.py": b"def double(number):\n    return number * 3\n"}
DUMMY_KEY = "dummy-key-for-tests"


def make_repository(folder):
    files = {"calc.py": CALC, "tests/test_calc.py": TEST_CALC, ".env": f"KEY={DUMMY_KEY}\n"}
    return write_files(folder / "dépôt one", files)


@pytest.fixture(scope="module", params=BACKENDS)
def lab(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_API_KEY", DUMMY_KEY)
        root = make_repository(tmp_path_factory.mktemp("contract"))
        before = contents_of(root)
        with lab_on(root, request.param, memory_mb=512) as lab:
            lab.backend = request.param
            yield lab
        assert contents_of(root) == before


@pytest.fixture
def workspace(lab):
    with lab.workspace(BROKEN) as workspace:
        yield workspace


@pytest.fixture
def isolated(lab, workspace):
    if lab.backend not in ISOLATING:
        pytest.skip("this back end promises no isolation")
    return workspace


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        yield f'python -c "import socket; socket.create_connection({address}, 5)"'


def test_a_failed_command_is_a_result(workspace):
    result = workspace.run("echo out; echo err >&2; exit 3", 60)
    assert (result.exit_code, sorted(result.output.split())) == (3, ["err", "out"])
    assert workspace.run("no-such-program", 60).exit_code == 127
    assert workspace.run("kill -9 $$", 60).exit_code == 137


def test_commands_start_in_the_copy_and_share_its_files(workspace):
    assert workspace.run("pwd; echo kept > $TMPDIR/note", 60).output.strip() == str(workspace.root)
    assert workspace.run("cat $TMPDIR/note", 60).output == "kept\n"
    assert workspace.run("python -c 'import calc; print(calc.double(1))'", 60).output == "3\n"


def test_stdin_is_closed(workspace):
    assert workspace.run("cat; echo done", 60).output == "done\n"


def test_a_timeout_leaves_no_descendant_and_the_next_command_works(workspace):
    pause = unique_pause()
    result = workspace.run(f"sleep {pause} & setsid sleep {pause} & while :; do :; done", 0.5)
    assert result.exit_code is None
    assert eventually(lambda: not processes_with(pause))
    assert workspace.run("echo next", 60).output == "next\n"


def test_a_child_that_holds_stdout_does_not_outlive_the_command(workspace):
    pause = unique_pause()
    result = workspace.run(f"sleep {pause} & (setsid sleep {pause} &); echo left", 60)
    assert (result.exit_code, result.output) == (0, "left\n")
    assert eventually(lambda: not processes_with(pause))


def test_a_flood_of_invalid_text_is_cut(workspace):
    result = workspace.run(r"printf 'first\377'; head -c 50000000 /dev/zero; echo last", 120)
    assert result.output.startswith("first\ufffd") and result.output.endswith("last\n")
    assert "bytes cut" in result.output and len(result.output) < 200_000


def test_an_endless_flood_ends_at_the_deadline(workspace):
    assert workspace.run("yes", 0.3).exit_code is None


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_memory_is_limited(workspace):
    assert workspace.run("python -c 'b\"x\" * 2**20'", 60).exit_code == 0
    assert workspace.run("python -c 'n = 30; b\"x\" * 2**n'", 60).exit_code not in (0, None)


def test_secrets_stay_outside(workspace):
    result = workspace.run("env; cat .env; ls -A ~", 60)
    assert "PATH=" in result.output and DUMMY_KEY not in result.output


def test_a_verdict_follows_the_change(lab):
    for fresh in (True, False):
        assert lab.verdict({}, [DOUBLE], seconds=0, fresh=fresh).outcome == "passed"
        assert lab.verdict(BROKEN, [DOUBLE], seconds=0, fresh=fresh).outcome == "failed"


def test_writes_outside_the_copy_go_nowhere(isolated, lab, tmp_path):
    outside = tmp_path / "outside"
    outside.write_text("mine")
    isolated.run(f"echo theirs > '{outside}'; echo theirs > '{lab.snapshot.root}/calc.py'", 60)
    assert outside.read_text() == "mine"
    assert (lab.snapshot.root / "calc.py").read_text() == CALC


def test_the_environment_is_read_only(isolated):
    check = "import os, pytest; print(os.access(pytest.__path__[0], os.W_OK))"
    assert isolated.run(f"python -c '{check}'", 60).output == "False\n"


def test_the_original_and_the_key_cannot_be_found(isolated, lab):
    lab.verdict({}, [DOUBLE], seconds=0, fresh=True)  # leaves bytecode of the original about
    places = f"'{lab.snapshot.root.parent}' '{lab.snapshot.tree.parent}' . /tmp ~ /proc/*/environ"
    search = f"grep -rlsa -e {ORIGINAL} -e 'Twice the number[.]' -e {DUMMY_KEY} {places}"
    assert isolated.run(search, 60).output == ""
    assert "calc.py" in isolated.run(search.replace(ORIGINAL, "number"), 60).output


def test_there_is_no_network(isolated, listener):
    assert "ConnectionRefusedError" in isolated.run(listener, 60).output


def test_one_command_can_be_given_more(isolated, listener, tmp_path):
    write_files(tmp_path, {"tool/data": "given\n", "logs/.keep": ""})
    access = Access({"NAMED": "value"}, (tmp_path / "tool",), (tmp_path / "logs",), network=True)
    command = f"{listener} && cat {tmp_path}/tool/data && echo $NAMED > {tmp_path}/logs/log"
    assert isolated.run(command, 60, access=access).output == "given\n"
    assert (tmp_path / "logs/log").read_text() == "value\n"
    assert isolated.run(f"cat {tmp_path}/tool/data", 60).exit_code == 1


@pytest.mark.parametrize("backend", BACKENDS)
def test_access_is_allowed_by_name(backend, listener, tmp_path, monkeypatch):
    monkeypatch.setenv("WANTED", "yes")
    root = make_repository(tmp_path)
    write_files(tmp_path, {"data/file": "outer\n"})
    allowed = {"pass_env": ("WANTED",), "mount": (str(tmp_path / "data"), str(root / ".env"))}
    with (
        lab_on(root, backend, allow_network=True, **allowed) as lab,
        lab.workspace({}) as workspace,
    ):
        result = workspace.run(f"{listener} && echo $WANTED && cat {tmp_path}/data/file .env", 60)
        assert result.output == f"yes\nouter\nKEY={DUMMY_KEY}\n"
        assert workspace.changes() == {}


@pytest.mark.parametrize(
    "ending",
    [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)],
    ids=["kill", "ctrl-c"],
)
@pytest.mark.parametrize("backend", BACKENDS)
def test_nothing_outlives_the_run(backend, ending, tmp_path):
    pause = unique_pause()
    hanging = f"""
        import subprocess
        def test_hangs():
            subprocess.run(["sleep", "{pause}"], start_new_session=True)
    """
    root = write_files(make_repository(tmp_path), {"tests/test_hang.py": hanging})
    (root / "link.py").symlink_to(root / "calc.py")
    before = contents_of(root)
    driver = f"""
        import signal
        from pytest_skillforge.lab.factory import open_lab
        from pytest_skillforge.base.parallel import run_all
        from pytest_skillforge.settings.sandbox import SandboxSettings
        from pytest_skillforge.repo.snapshot import take_snapshot
        from skillforge_runtime.base import TestId
        signal.signal(signal.SIGINT, signal.default_int_handler)
        tests = [TestId("tests/test_hang.py::test_hangs")]
        settings = {settings_for(backend, jobs=2)!r}
        with take_snapshot({str(root)!r}) as snapshot, open_lab(snapshot, settings) as lab:
            def hang(fresh):
                changes = {{"link.py": b"x = 1"}} if fresh else {{}}
                lab.verdict(changes, tests, seconds=30, fresh=fresh)
            run_all("Hanging", hang, [True, False], 2)
    """
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    variables = os.environ | {"TMPDIR": str(temporary), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-c", textwrap.dedent(driver)]
    with subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL) as process:
        started = eventually(lambda: len(processes_with(pause)) == 2)
        process.send_signal(ending)
    assert started
    assert eventually(lambda: not processes_with(pause))
    assert contents_of(root) == before
    assert bool(list(temporary.iterdir())) == (ending == signal.SIGKILL)
    sweep = "from pytest_skillforge.base.scratch import scratch_folder\nwith scratch_folder(): pass"
    subprocess.run([sys.executable, "-c", sweep], env=variables, check=True)
    assert list(temporary.iterdir()) == []
