"""The arms `map`, `full` and `control` on a task file, with `check` in the agent's sandbox."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_skillforge.evaluate.plan import Folders
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.sandbox.bwrap import bwrap_problem
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.skills.skill import Skill
from support import git, synth
from support.history import FUTURE, STATEMENTS, commit, fix_command, shop_with_history
from support.model_server import SUBMIT, conversation, model_server, shell

pytestmark = pytest.mark.slow

NEW_TESTS = {
    "discounted": "tests/test_prices.py::test_hidden_cap",
    "label": "tests/test_padding.py::test_hidden_padding",
}
BREAK = "sed -i 's|cents - cents|cents + cents|' shop/prices.py"
MEND = "sed -i 's|cents + cents|cents - cents|' shop/prices.py"
# Every source file in the trace, and all that the arm's extra mounts hold.
LOOK = """python - <<'EOF'
import sqlite3, zlib
for (source,) in sqlite3.connect('.skillforge/trace.sqlite').execute('SELECT content FROM sources'):
    print(zlib.decompress(source).decode())
EOF
grep -rIh '' "$(dirname "$(command -v skillforge-synth)")"; git status --short"""


def task_of(root, commits, name, **fields):
    def patch(*paths):
        return git(root, "show", "--format=", commits[name], "--", *paths)

    return {
        "instance_id": name,
        "base_commit": git(root, "rev-parse", f"{commits[name]}^").strip(),
        "problem_statement": STATEMENTS[name],
        "patch": patch("shop"),
        "test_patch": patch("tests"),
        "FAIL_TO_PASS": [NEW_TESTS[name]],
        "PASS_TO_PASS": ["tests/test_prices.py::test_discounted"],
    } | fields


def write_tasks(folder, *tasks):
    (folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    return folder / "tasks.jsonl"


def agent(request):
    """Breaks a function, and mends it only where `check` says so."""
    name = next(name for name, text in STATEMENTS.items() if text in request.text)
    steps = ["grep -n def shop/prices.py; python -c 'import sys; print(sys.prefix)'"]
    steps += ["cat shop/prices.py", BREAK]
    steps += ["skillforge-synth check --model solver"] * ("an edit can affect" in request.text)
    if "FAILED: ran" in request.text:
        steps += [LOOK, f"{MEND}; {fix_command(name)}", "skillforge-synth check"]
    else:
        steps += [fix_command(name)]
    return shell(steps[request.turn]) if request.turn < len(steps) else SUBMIT


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    root = folder / "my shop"
    commits = shop_with_history(root)
    venv.create(folder / "newer", symlinks=True)
    site = next(folder.glob("newer/lib/*/site-packages"))
    (site / "packages.pth").write_text(sysconfig.get_path("purelib"))
    tasks = write_tasks(
        folder,
        task_of(root, commits, "discounted", version="1.0"),
        task_of(root, commits, "label", version="2.1"),
        task_of(root, commits, "label", instance_id="gone", FAIL_TO_PASS=["tests/test_x.py::x"]),
    )
    notes = {
        "shop/prices.py::discounted": "RELATED: round the rebate down.",
        "shop/__init__.py": "UNRELATED: this file stays empty for good.",
        "pytest.ini": "UNRELATED: " + "far too long. " * 20,
    }
    SkillLibrary(Folders(root).practice(commits["split"], "solver"), root).save(
        Skill(f"s{n}", "local", EntityId(it), text, "history", "solver", commits["split"])
        for n, (it, text) in enumerate(notes.items())
    )
    with model_server(agent) as server:
        arguments = [
            *("eval", "--tasks", tasks, "--split", commits["split"], "--arm", "map,full,control"),
            *("--model", "solver", "--base-url", server.url, "--no-rewrite", "--json"),
            *("--sandbox", "local" if bwrap_problem() else "bwrap"),
            *("--python-for", f"2.*={folder / 'newer'}"),
        ]
        prepared = json.loads(synth(root, *arguments, "--prepare").stdout)
        asked_while_preparing = len(server.requests)
        result = json.loads(synth(root, *arguments).stdout)
    attempts = Folders(root).results(result["id"]) / "attempts.jsonl"
    rows = [json.loads(it) for it in attempts.read_text().splitlines()]
    jobs = {}
    for file in Folders(root).attempts.folder.glob("trajectories/*.json"):
        record = json.loads(file.read_bytes())["record"]
        jobs[record["id"]] = record["job"]
    last = {it.job: it for it in server.requests}
    seen = {(it["instance_id"], it["arm"]): last[jobs[it["trajectory"]]].text for it in rows}
    return SimpleNamespace(**locals())


def test_preparing_makes_no_attempt_and_names_each_dropped_task(study):
    assert (study.asked_while_preparing, study.prepared["attempts_left"]) == (0, 8)
    cause = {"gone": "no FAIL_TO_PASS test passes here with the true fix"}
    assert study.prepared["dropped"] == study.result["dropped"] == cause


def test_each_version_has_its_interpreter(study):
    for (task, _), text in study.seen.items():
        assert (str(study.folder / "newer") in text) == (task == "label")


def test_check_runs_only_what_the_edit_reaches_and_knows_tests_newer_than_the_split(study):
    for arm in ("map", "full", "control"):
        assert "FAILED: ran 1 of 3 tests" in study.seen["discounted", arm]
        # This base has rewritten the statement, so every test of the function counts for it.
        assert "FAILED: ran 3 of 4 tests" in study.seen["label", arm]
        for task in NEW_TESTS:
            assert "`skillforge-synth check" in study.seen[task, arm]
            assert "; test: pytest tests/test_prices.py" in study.seen[task, arm]
            assert "OK: ran" in study.seen[task, arm]


def test_the_arm_none_has_nothing_of_ours(study):
    for task in NEW_TESTS:
        assert "SkillForge" not in study.seen[task, "none"]


def test_the_trace_holds_neither_the_fix_nor_the_hidden_tests(study):
    for (task, arm), text in study.seen.items():
        before_the_fix = text.partition(MEND)[0]
        assert not any(mark in text for mark in FUTURE)
        if arm != "none":
            assert "def test_label" in before_the_fix and "?? .skillforge" not in text
            assert ("min(percent" in before_the_fix) == (task == "label")
            assert "100:02" not in before_the_fix


def test_the_control_gets_the_unrelated_skill_nearest_in_length(study):
    for (_, arm), text in study.seen.items():
        delivered = text.partition("import sqlite3")[0]
        assert ("rebate" in delivered) == (arm == "full")
        assert ("stays empty" in delivered) == (arm == "control")
        assert "far too long" not in delivered
        assert ("Note on it: RELATED" in delivered) == (arm == "full")


def test_the_rows_count_what_the_agent_did(study):
    for row in study.rows:
        is_none, is_helped = row["arm"] == "none", row["arm"] == "full"
        assert (row["resolved"], row["regressions"]) == (not is_none, is_none)
        assert (row["steps"], row["first_opened"]) == (5 if is_none else 8, 2)
        assert (row["pointed_at_fix"], bool(row["advice_chars"])) == (not is_none, not is_none)
        on_fix = is_helped and row["instance_id"] == "discounted"
        assert (row["skills_on_fix"], row["skills_acted_on"]) == (on_fix, on_fix)
        assert is_none or (row["checks"] == 2 and row["test_seconds"] > 0)


def test_the_script_computes_the_same_ratio_from_the_rows(study):
    script = Path(__file__).parents[2] / "benchmarks" / "ab.py"
    saved = study.folder / "ab.jsonl"
    command = [sys.executable, script, study.attempts, study.attempts, "--save", saved]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert saved.read_text() == study.attempts.read_text()
    tokens = {(it["instance_id"], it["arm"]): it["tokens"] for it in study.rows}
    first, second = (tokens[task, "map"] / tokens[task, "none"] for task in NEW_TESTS)
    ratio = study.result["comparisons"][0]["token_ratio"]["value"]
    assert ratio == pytest.approx((first * second) ** 0.5)
    assert f"Tokens: {ratio:.2f}x" in printed and "full against control" in printed
    saved.write_text(json.dumps(study.rows[0] | {"tokens": 1}))
    mixed = subprocess.run([sys.executable, script, study.attempts, saved], capture_output=True)
    assert mixed.returncode and b"two set-ups" in mixed.stderr


def test_builds_of_files_that_changed_since_the_split_stay_in_the_workspace(tmp_path):
    root = tmp_path / "shop"
    commits = shop_with_history(root)
    git(root, "checkout", "--quiet", commits["split"])
    script = {"web/cart.js": "function total() { return 1; }\n"}
    split = commit(root, "Script", script | {"dist/all.js": "function total(){return 1}\n"})
    base = commit(root, "Change it", {"web/cart.js": "function total() { return 2; }\n"})
    tasks = write_tasks(tmp_path, task_of(root, commits, "discounted", base_commit=base))
    with model_server(conversation(shell("ls dist; skillforge-synth check"))) as server:
        model = ("--model", "solver", "--base-url", server.url, "--sandbox", "local")
        synth(root, "eval", "--tasks", tasks, "--split", split, "--arm", "map", *model)
    seen = [it.text for it in server.requests if it.turn and "from SkillForge" in it.text]
    assert "all.js\nOK: no change can affect any of the 3 tests." in seen[0]


def test_one_base_and_a_part_of_the_suite_serve_every_task_and_the_result_says_so(tmp_path):
    root = tmp_path / "shop"
    commits = shop_with_history(root)
    tasks = [task_of(root, commits, it, base_commit="f" * 40) for it in NEW_TESTS]
    git(root, "checkout", "--quiet", commits["split"])
    broken = "def test_broken():\n    assert False\n"
    commit(root, "More", {"tests/test_broken.py": broken, "tests/test_untraced.py": broken})
    arguments = ["--tasks", write_tasks(tmp_path, *tasks), "--base", "HEAD", "--arm", "map"]
    arguments += ["--trace-only", "tests/test_prices.py", "--trace-only", "tests/test_broken.py"]
    with model_server(agent) as server:
        model = ("--model", "solver", "--base-url", server.url, "--sandbox", "local")
        result = json.loads(synth(root, "eval", *arguments, *model, "--json").stdout)
    assert [it["resolved"] for it in result["arms"]] == [0, 1]
    assert result["dropped"] == {"label": "its patch does not apply"}
    assert "Every task started from HEAD" in result["caveats"][0]
    seen = "\n".join(it.text for it in server.requests)
    assert "FAILED: ran 1 of 4 tests" in seen and "OK: ran" in seen
    assert not any("test_broken" in it.text for it in server.requests if it.turn == 0)

    widening = shell("echo 'print()' >> shop/prices.py; skillforge-synth check")
    with model_server(conversation(widening)) as server:
        model = ("--model", "other", "--base-url", server.url, "--sandbox", "local")
        synth(root, "eval", *arguments, *model)
    [seen] = [it.text for it in server.requests if it.turn and "from SkillForge" in it.text]
    assert "failures: 0 new, 1 old" in seen
