"""What is true of containers in particular. The contract of all sandboxes is in tests/sandbox."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.repo.snapshot import take_snapshot
from pytest_skillforge.sandbox.docker import process as docker_process
from pytest_skillforge.sandbox.docker.engine import OWNER_LABEL, RUN_LABEL, Engine
from pytest_skillforge.sandbox.docker.sandbox import (
    MOST_PROCESSES,
    Binds,
    docker_problem,
    open_docker,
)
from pytest_skillforge.sandbox.process import finish
from pytest_skillforge.sandbox.protocol import Launch
from pytest_skillforge.settings.sandbox import SandboxSettings
from support.engine import engine_image
from support.lab import (
    DOUBLE,
    eventually,
    lab_on,
    processes_with,
    settings_for,
    spec_for,
    unique_pause,
)


@pytest.fixture
def containers(client):
    """The labelled containers made since the test began."""

    def labelled():
        return {it["Id"] for it in client.api.containers(all=True, filters={"label": RUN_LABEL})}

    before = labelled()
    return lambda: labelled() - before


@pytest.fixture
def start(root, tmp_path, client):
    for name in ("tmp", "home", "shm"):
        (tmp_path / name).mkdir()
    with (
        take_snapshot(root) as snapshot,
        open_docker(spec_for(snapshot, settings_for("docker"))) as sandbox,
    ):
        yield lambda *command: sandbox.start(Launch(command, root, tmp_path))


def test_without_an_engine_the_fix_is_named(root, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    assert "absent.sock" in docker_problem()
    with (
        take_snapshot(root) as snapshot,
        pytest.raises(SkillForgeError, match="Start Docker"),
        open_docker(spec_for(snapshot, SandboxSettings())),
    ):
        pass


def test_a_mount_point_is_not_made_through_a_link_that_a_command_left(tmp_path):
    for name in ("tmp", "elsewhere", "tool"):
        (tmp_path / name).mkdir()
    (tmp_path / "tmp/run").symlink_to(tmp_path / "elsewhere")
    binds = Binds(tmp_path / "blanks")
    binds.place(tmp_path / "tmp", tmp_path / "inside", writable=True)
    binds.place(tmp_path / "tool", tmp_path / "inside/run/tool")
    assert len(binds.mounts()) == 2
    assert (tmp_path / "tmp/run/tool").is_dir()
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_large_input_and_output_pass_whole(start):
    data = os.urandom(3_000_000)
    process, echoed = start("cat"), b""
    process.send(data)
    process.close_input()
    while piece := process.receive(60):
        echoed += piece
    assert (process.stop(), echoed == data) == (0, True)


def test_processes_are_limited_and_have_no_privileges(start):
    script = """if True:
        import os, time
        print(open("/proc/self/status").read())
        try:
            for made in range(2000):
                os.posix_spawn("/bin/sleep", ["sleep", "100"], {})
        except OSError:
            print("stopped at", made)
    """
    output = finish(start("python", "-c", script), 120).output
    assert "CapEff:\t0000000000000000" in output
    assert MOST_PROCESSES // 2 < int(output.rpartition("stopped at")[2]) < MOST_PROCESSES


def test_a_container_ends_itself_when_skillforge_falls_silent(start, containers, monkeypatch):
    monkeypatch.setattr(docker_process, "HEARTBEAT_TIMEOUT", 3)
    monkeypatch.setattr(docker_process, "_HEARTBEAT_SECONDS", 0.1)
    assert finish(start("sleep", "7"), 60).exit_code == 0
    monkeypatch.setattr(docker_process, "_HEARTBEAT_SECONDS", 1000)
    process = start("sleep", "1000")
    assert eventually(lambda: not containers())
    assert (process.receive(60), process.stop()) == (b"", 137)


def test_files_belong_to_the_host_user(root, client, monkeypatch):
    user = os.getuid() or 4321  # root poses as another user, to whom its new folders are open
    made = Engine.__init__

    def as_that_user(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(os, "getuid", lambda: user)
            made(*arguments)

    monkeypatch.setattr(Engine, "__init__", as_that_user)
    mask = os.umask(0)
    try:
        with lab_on(root, "docker") as lab, lab.workspace({}) as workspace:
            result = workspace.run("mkdir -p a/b && echo x > a/b/c", 60)
            [made_inside] = workspace._copy.root.glob("a/b/c")
            assert made_inside.stat().st_uid == user, result.output
    finally:
        os.umask(mask)
    assert not made_inside.exists()


def test_no_container_is_left_after_success_or_an_error(root, containers):
    with pytest.raises(ZeroDivisionError), lab_on(root, "docker") as lab:
        with lab.workspace({}) as workspace:
            assert workspace.run("true", 60).exit_code == 0
        assert not containers()
        lab.verdict({}, [DOUBLE], seconds=0)
        assert containers()  # the warm runner waits for more
        raise ZeroDivisionError
    assert not containers()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_no_container_outlives_an_interrupted_run(root, containers, ending):
    pause = unique_pause()
    driver = f"""
        import signal
        from pytest_skillforge.lab.factory import open_lab
        from pytest_skillforge.settings.sandbox import SandboxSettings
        from pytest_skillforge.repo.snapshot import take_snapshot
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with take_snapshot({str(root)!r}) as it, open_lab(it, {settings_for("docker")!r}) as lab:
            with lab.workspace({{}}) as workspace:
                workspace.run("sleep {pause}", 300)
    """
    command = [sys.executable, "-c", textwrap.dedent(driver)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        started = eventually(lambda: processes_with(pause)) and containers()
        process.send_signal(ending)
    assert started
    assert eventually(lambda: not containers(), 60 if ending == signal.SIGKILL else 0)


def test_the_next_run_sweeps_only_what_our_dead_runs_left(root, tmp_path, client, containers):
    image = engine_image()
    Engine(client, tmp_path / "gone").create(image, ["true"], {})
    alive = Engine(client, tmp_path).create(image, ["true"], {})
    labels = {OWNER_LABEL: "someone@else", RUN_LABEL: str(tmp_path / "gone")}
    foreign = client.api.create_container(image, ["true"], labels=labels)["Id"]
    try:
        with (
            take_snapshot(root) as snapshot,
            open_docker(spec_for(snapshot, settings_for("docker"))),
        ):
            assert containers() == {alive, foreign}
    finally:
        for container in (alive, foreign):
            client.api.remove_container(container)
