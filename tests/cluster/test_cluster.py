import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.sandbox.protocol import Access
from support import copy_fixture, write_files
from support.lab import (
    CALC,
    DOUBLE,
    TEST_CALC,
    edited,
    eventually,
    lab_on,
    processes_with,
    unique_pause,
)
from support.model_server import model_server
from support.student import Student, listed, practise

pytestmark = pytest.mark.slow


@pytest.fixture
def root(tmp_path):
    return write_files(tmp_path / "repo", {"calc.py": CALC, "tests/test_calc.py": TEST_CALC})


def at_work(lab):
    """The nodes that were given an actor."""
    return [node.id for node in lab._nodes._nodes.values() if node.actor]


def kill(cluster, node_id):
    [doomed] = [it for it in cluster.worker_nodes if it.node_id == node_id]
    cluster.remove_node(doomed, allow_graceful=False)


def verdicts(lab):
    bodies = [
        "number * 2",
        "number * 3",
        "number + number",
        "1 / 0",
        "(",
        "__import__('os')._exit(0)",
    ]
    changes = [edited(lab, "calc.py", "number * 2", body) for body in bodies]
    with ThreadPoolExecutor(4) as threads:
        found = threads.map(lambda it: lab.verdict(it, [DOUBLE], seconds=0), changes)
        return [re.sub(r"0x[0-9a-f]+", "ADDRESS", repr(it)) for it in found]


def test_both_nodes_give_the_verdicts_of_one_machine_with_no_shared_disk(root, two_nodes):
    with lab_on(root, jobs=1) as lab:
        expected = verdicts(lab)
    assert {it.split("'")[1] for it in expected} == {"passed", "failed", "inconclusive"}
    with lab_on(root, ray=two_nodes, jobs=2) as lab:
        assert lab.outcomes({}, ["tests/test_calc.py"], timeout=300) == {DOUBLE: True}
        # The second node starts after this, from what was sent once.
        shutil.rmtree(root)
        shutil.rmtree(lab.snapshot.tree / "tests")
        assert verdicts(lab) == expected
        assert len(at_work(lab)) == 2


def test_a_verdict_under_way_survives_its_node(root, cluster, two_nodes, caplog):
    pause = unique_pause().replace("300.", "4.")
    pausing = f"import subprocess\nsubprocess.run(['sleep', '{pause}'])\n{CALC}"
    with lab_on(root, ray=two_nodes, jobs=2) as lab, ThreadPoolExecutor(1) as thread:
        changes = {"calc.py": pausing.encode()}
        verdict = thread.submit(lab.verdict, changes, [DOUBLE], seconds=30, fresh=True)
        assert eventually(lambda: processes_with(pause), 180)
        kill(cluster, *at_work(lab))
        assert verdict.result().outcome == "passed"
    assert "was lost" in caplog.text


@pytest.mark.parametrize("backend", ["bwrap", "local"])
def test_a_workbench_is_rebuilt_on_another_node(root, cluster, two_nodes, backend):
    with (
        lab_on(root, backend, ray=two_nodes, jobs=2) as lab,
        lab.workspace({"a": b"0\n"}) as workspace,
    ):
        workspace.run(f"echo 1 >> {workspace.root}/a; echo kept > $TMPDIR/note", 60)
        kill(cluster, *at_work(lab))
        after = workspace.run("echo 2 >> a; cat $TMPDIR/note; pwd", 60)
        assert after.output == f"kept\n{workspace.root}\n"
        assert (workspace.changes(), workspace.read("a")) == ({"a": b"0\n1\n2\n"}, b"0\n1\n2\n")


def test_only_named_variables_travel_and_an_outside_agent_stays_here(root, two_nodes, monkeypatch):
    monkeypatch.setenv("WANTED", "named")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key")
    with lab_on(root, ray=two_nodes, pass_env=("WANTED",)) as lab:
        with lab.workspace({"task": b"do it\n"}) as workspace:
            access = Access({"TASK": f"{workspace.root}/task"})
            assert workspace.run("cat $TASK", 60, access=access).output == "do it\n"
            assert at_work(lab) == []
        with lab.workspace({}) as workspace:
            assert workspace.run("echo $WANTED $OPENAI_API_KEY", 60).output == "named\n"


def test_a_problem_on_a_node_names_the_node_and_the_fix(root, two_nodes):
    with (
        lab_on(root, ray=two_nodes, python="/no/python") as lab,
        pytest.raises(SkillForgeError, match=r"(?s)On the node .*/no/python.*--python"),
    ):
        lab.verdict({}, [DOUBLE], seconds=0)


def test_closing_the_lab_ends_what_runs_on_the_nodes(root, two_nodes):
    pause = unique_pause()

    def hang(lab):
        with lab.workspace({}) as workspace:
            workspace.run(f"sleep {pause}", 300)

    with ThreadPoolExecutor(1) as thread:
        with lab_on(root, ray=two_nodes) as lab:
            hanging = thread.submit(hang, lab)
            assert eventually(lambda: processes_with(pause), 180)
        assert "stopped" in str(hanging.exception())
    assert eventually(lambda: not processes_with(pause))


def test_a_whole_run_gives_the_same_results_though_a_node_dies(tmp_path, cluster, two_nodes):
    student, killed = Student(), []

    def killing_a_node_midway(request):
        with lock:
            if request.stage == "repair" and request.turn == 1 and not killed:
                actors = ray._private.state.actors(actor_state_name="ALIVE").values()
                killed.append(next(iter(actors))["Address"]["NodeID"])
                kill(cluster, killed[0])
        return student(request)

    def results(name, answer, *arguments):
        root = copy_fixture("ledger", tmp_path / name)
        with model_server(answer) as server:
            practise(root, server, "--tests", "2", "--jobs", "2", *arguments)
        skills = root / ".skillforge" / "skills"
        files = {it.relative_to(skills): it.read_text() for it in skills.rglob("*") if it.is_file()}
        return listed(root, "issues"), files

    ray, lock = pytest.importorskip("ray"), threading.Lock()
    if not ray.is_initialized():
        ray.init(two_nodes)
    issues, skills = results("alone", student)
    assert issues and any("learned" in text for text in skills.values())
    assert results("spread", killing_a_node_midway, "--ray", two_nodes) == (issues, skills)
    assert killed
