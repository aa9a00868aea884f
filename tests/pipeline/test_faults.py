"""A run that is killed, doubled, starved of disk or given a damaged store loses nothing."""

import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest

from support import NO_PLUGINS, clean_environment, copy_fixture, synth
from support.model_server import model_server
from support.student import ALLOCATE, FORMAT, Student, listed, practise

pytestmark = pytest.mark.slow

FOCUS = ("--focus", ALLOCATE, "--focus", FORMAT)


def start(root, server, **environment):
    endpoint = ["--model", "student", "--base-url", server.url, "--sandbox", "local"]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "pytest_skillforge.cli", "run", *endpoint, *FOCUS],
        cwd=root,
        env=clean_environment(**NO_PLUGINS, **environment),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def stored_replies(root):
    files = (root / ".skillforge" / "replies").glob("*.json")
    records = (json.loads(path.read_text())["record"] for path in files)
    return Counter((record["stage"], record["job"]) for record in records)


def skill_files(root):
    folder = root / ".skillforge" / "skills"
    return {path.relative_to(folder): path.read_text() for path in folder.rglob("*.toml")}


def written(root):
    """Unlike `rglob`, `os.walk` passes over a folder that the live run has just removed."""
    return sum(
        name.endswith(".json") for *_, names in os.walk(root / ".skillforge") for name in names
    )


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    root = copy_fixture("ledger", tmp_path_factory.mktemp("undisturbed"))
    with model_server(Student()) as server:
        practise(root, server, *FOCUS)
    return root


@pytest.mark.parametrize("seed", range(20))
def test_a_killed_run_resumes_to_the_same_skills_and_buys_nothing_twice(
    undisturbed, tmp_path, seed
):
    root, scratch = copy_fixture("ledger", tmp_path), tmp_path / "scratch"
    scratch.mkdir()
    # Progress is counted in stored records, so the points cover every stage on any machine.
    point = (seed + random.Random(seed).random()) / 20 * written(undisturbed)
    with model_server(Student()) as server:
        process = start(root, server, TMPDIR=str(scratch))
        while process.poll() is None and written(root) < point:
            time.sleep(0.002)
        process.kill()
        process.wait()
    had = stored_replies(root)
    with model_server(Student()) as server:
        practise(root, server, *FOCUS, env={"TMPDIR": str(scratch)})
    bought = Counter((request.stage, request.job) for request in server.requests)
    assert had + bought == stored_replies(undisturbed)
    assert skill_files(root) == skill_files(undisturbed)
    assert [path for path in scratch.rglob("*") if path.suffix == ".py"] == []


def test_a_second_run_at_once_is_turned_away(undisturbed, tmp_path):
    root, waiting, go_on = copy_fixture("ledger", tmp_path), threading.Event(), threading.Event()

    def slow(request):
        waiting.set()
        go_on.wait(120)
        return Student()(request)

    with model_server(slow) as server:
        first = start(root, server)
        assert waiting.wait(120)
        second = practise(root, server, *FOCUS, check=False)
        go_on.set()
        assert first.wait() == 0
    assert second.returncode == 1
    assert "Another SkillForge run" in second.stderr
    assert skill_files(root) == skill_files(undisturbed)


def test_damage_to_everything_but_the_replies_costs_no_request(undisturbed, tmp_path):
    root = shutil.copytree(undisturbed, tmp_path / "ledger")
    for path in (root / ".skillforge").rglob("*"):
        kept = {"skills", "replies", "journals", ".gitignore"} & set(path.relative_to(root).parts)
        if path.is_file() and not kept:
            path.write_bytes(path.read_bytes()[:20] + b"\0garbage")
    with model_server(Student()) as server:
        result = practise(root, server, *FOCUS)
    assert "damaged" in result.stderr
    assert server.requests == []
    assert skill_files(root) == skill_files(undisturbed)
    assert listed(root, "search", "allocate")


def test_a_store_from_a_newer_version_is_left_alone(undisturbed, tmp_path):
    root = shutil.copytree(undisturbed, tmp_path / "ledger")
    issue = next((root / ".skillforge" / "issues").iterdir())
    issue.write_text('{"format": 99, "record": {}}')
    result = synth(root, "issues", check=False)
    assert result.returncode == 1
    assert "Upgrade SkillForge" in result.stderr
    assert issue.read_text() == '{"format": 99, "record": {}}'


def test_a_full_disk_stops_the_run_and_the_next_one_finishes(undisturbed, tmp_path):
    root = copy_fixture("ledger", tmp_path)
    store = root / ".skillforge"
    store.mkdir()
    mounting = ["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", store]
    if not shutil.which("mount") or subprocess.run(mounting, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")

    def filling(request):
        if request.stage == "repair" and not (store / "filler").exists():
            subprocess.run(["dd", "if=/dev/zero", f"of={store}/filler"], capture_output=True)
        return Student()(request)

    try:
        with model_server(filling) as server:
            result = practise(root, server, *FOCUS, check=False)
        assert result.returncode == 1
        assert "No space left" in result.stderr
        (store / "filler").unlink()
        with model_server(Student()) as server:
            practise(root, server, *FOCUS)
        assert not {"select", "rewrite", "issue"} & {request.stage for request in server.requests}
        assert skill_files(root) == skill_files(undisturbed)
    finally:
        subprocess.run(["umount", store], check=True)
