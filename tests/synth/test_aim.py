import json
import re

import pytest

from pytest_skillforge.base import Store
from pytest_skillforge.evaluate.aim import score_plan
from pytest_skillforge.repo import source_in, take_snapshot
from pytest_skillforge.stages.synth.chances import ReachedFunction, chances_of
from pytest_skillforge.stages.synth.records import PRACTICES
from support import copy_fixture, git, synth, write_files
from support.history import commit
from support.model_server import model_server
from support.student import ALLOCATE, FORMAT, Student, asked, gaps_in, learned, practise

MONEY = "src/ledger/money.py"
NAMES = ("one", "two", "six")


def code(**versions):
    """Three functions of one size, in classes that all call it `run`."""
    return "".join(
        f"class {name}:\n    def run(self):\n        {name} = {versions.get(name, 0)}\n"
        f"        {name} += 1\n        return {name}\n\n\n"
        for name in NAMES
    )


def chances(root, path="app.py", revision=None):
    with take_snapshot(root, revision=revision) as snapshot:
        same = ReachedFunction(4, 50, frozenset({1, 2, 3}))
        found = chances_of(snapshot, dict.fromkeys(source_in(snapshot, path).functions, same))
    return {entity.top_name: chance for entity, chance in found.items()}


@pytest.fixture
def edited(tmp_path):
    """`two` is edited with a test, and then `six` without."""
    root = tmp_path / "app"
    root.mkdir()
    git(root, "init", "--quiet")
    commit(root, "Start", {"app.py": code()})
    commit(root, "Fix", {"app.py": code(two=1), "test_app.py": "def test_it(): pass\n"})
    commit(root, "Tidy", {"app.py": code(two=1, six=1)})
    return root


def test_an_edit_raises_the_chance_of_its_function_and_more_with_a_test(edited):
    found = chances(edited)
    assert found["two"] > found["six"] > found["one"]


def test_nothing_after_the_split_counts(edited):
    assert len(set(chances(edited, revision="HEAD~2").values())) == 1
    found = chances(edited, revision="HEAD~1")
    assert found["two"] > found["six"] == found["one"]


def test_edits_follow_a_moved_file_whatever_the_settings_of_git(edited):
    git(edited, "mv", "app.py", "née app.py")
    git(edited, "commit", "--quiet", "--message", "Move")
    commit(edited, "Tidy", {"née app.py": code(two=1, six=2)})
    plain = chances(edited, "née app.py")
    assert plain["two"] > plain["six"] > plain["one"]
    for setting in ("diff.mnemonicPrefix=true", "color.ui=always", "diff.external=false"):
        git(edited, "config", *setting.split("="))
    assert chances(edited, "née app.py") == plain


def test_without_a_history_size_decides(edited, tmp_path):
    git(tmp_path, "clone", "--quiet", "--depth=1", edited.as_uri(), "shallow")
    plain = write_files(tmp_path / "plain", {"app.py": code()})
    git(edited, "config", "remote.origin.promisor", "true")
    for root in (tmp_path / "shallow", plain, edited):
        assert len(set(chances(root).values())) == 1


def test_the_baselines_have_as_many_functions_and_at_least_as_many_lines():
    lines = {"a": 50, "b": 40, "c": 30, "d": 15, "e": 5}
    result = score_plan({"c", "d", "e"}, lines, [{"a"}, {"b"}, {"c", "d"}, {"e"}, {"untested"}])
    assert (result.planned_functions, result.planned_lines) == (3, 50)
    assert (result.aimed_at, result.baseline_aimed_at) == (2 / 5, 3 / 5)
    assert (result.baseline_aimed_at_equal_lines, result.tested) == (1 / 5, 4 / 5)


def planned(root, *arguments):
    result = synth(root, "run", "--dry-run", "--model", "m", "--sandbox", "local", *arguments)
    return re.findall(r"(?m)^      (\S+::\S+)$", result.stdout)


@pytest.mark.slow
def test_the_plan_prefers_what_was_fixed_to_what_is_large_and_eval_scores_that_plan(tmp_path):
    def module(name, lines, version=0):
        steps = "".join(f"    n = n + {step}  # of {name}\n" for step in range(lines))
        return f"def {name}(n):\n{steps}    return n + {version}\n"

    def fix(version):
        test = f"import hot\ndef test_hot(): assert hot.hot(0) == {780 + version}\n"
        return commit(tmp_path, "Fix", {"hot.py": module("hot", 40, version), "test_hot.py": test})

    git(tmp_path, "init", "--quiet")
    test = "import big\ndef test_big(): assert big.big(0) == 990\n"
    commit(tmp_path, "Start", {"big.py": module("big", 45), "test_big.py": test})
    split = [fix(version) for version in range(10)][-1]
    assert planned(tmp_path, "--tests", "1") == ["hot.py::hot"]
    fix(10)
    arguments = ("eval", "--retrieval-only", "--split", split, "--tests", "1", "--json")
    result = json.loads(synth(tmp_path, *arguments, "--sandbox", "local").stdout)
    assert (result["aimed_at"], result["baseline_aimed_at"], result["tested"]) == (1, 0, 1)

    broken = synth(tmp_path, *arguments, "--sandbox", "local", "--", "-k", "nothing")
    result = json.loads(broken.stdout)
    assert (result["tasks"], result["aimed_at"]) == (1, None)
    assert "No tests match" in broken.stderr


@pytest.mark.slow
def test_a_task_is_given_as_text_or_a_file_and_a_focus_narrows_it(tmp_path):
    root = copy_fixture("ledger", tmp_path)
    task = "`allocate` loses a cent when the weights do not divide the amount"
    assert planned(root, "--task", task)[0] == ALLOCATE
    (tmp_path / "issue.md").write_text("`format_amount` shows a negative amount wrongly")
    assert FORMAT in planned(root, "--task", tmp_path / "issue.md")
    with model_server(Student()) as server:
        result = practise(root, server, "--task", task, "--focus", "src/ledger/money.py")
    assert "Probing" not in result.stderr
    assert {it.partition("::")[0] for it in gaps_in(asked(server, "rewrite")[0])} == {MONEY}
    assert ALLOCATE in {skill["entity"] for skill in learned(root)}
    for text in ("A total eclipse of the moon", ""):
        result = synth(root, "run", "--dry-run", "--model", "m", "--task", text, check=False)
        assert (result.returncode, "matches no tested function" in result.stderr) == (1, True)


@pytest.mark.slow
def test_every_planned_function_is_rewritten_whatever_the_model_picks(tmp_path):
    root = copy_fixture("ledger", tmp_path)
    first, *others = planned(root, "--tests", "1")
    picks = json.dumps({"units": [{"entity": others[0]}]})
    with model_server(Student(mistakes={}, select=lambda _: picks)) as server:
        practise(root, server, "--tests", "1", "--no-measured", command="synth", model="m")
    (practice,) = Store.of(root).records(PRACTICES).all()
    assert practice.selection.entities == (others[0], first, *others[1:])


@pytest.mark.slow
def test_an_unstable_test_gives_way_to_the_next(tmp_path):
    tests = """
        import app
        state = []
        def test_first(): state.append(1)
        def test_leaning(): assert state and app.half(3) == 1
        def test_steady(): assert app.half(3) == 1
    """
    write_files(tmp_path, {"app.py": "def half(n):\n    return n // 2", "test_app.py": tests})
    result = synth(tmp_path, "run", "--dry-run", "--model", "m", "--sandbox", "local")
    assert "  test_app.py::test_steady\n      app.py::half" in result.stdout
