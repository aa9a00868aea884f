import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.evaluate.arms import choose_arms
from pytest_skillforge.evaluate.counting import first_opened, times_misled, unrelated_edits
from pytest_skillforge.evaluate.leaks import exclusions
from pytest_skillforge.evaluate.stage import in_running_order
from pytest_skillforge.evaluate.tasks import Task
from pytest_skillforge.evaluate.trial import Trial
from pytest_skillforge.repo.snapshot import take_snapshot
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.repair.records import Step, Trajectory
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.skills.freshness import FreshnessChecker
from skillforge_runtime.skills.skill import Skill
from skillforge_runtime.syntax.fingerprint import fingerprint_of
from skillforge_runtime.touches import count_test_runs
from support.history import FIXES, PRICES, shop_with_history

LABEL, DISCOUNTED = EntityId("shop/prices.py::label"), EntityId("shop/prices.py::discounted")
LABEL_FIX = {"shop/prices.py": PRICES.lstrip().replace(*FIXES["label"]).encode()}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root = tmp_path_factory.mktemp("counting") / "shop"
    commits = shop_with_history(root)
    with take_snapshot(root, revision=commits["split"]) as snapshot:
        yield snapshot, commits


def skill(id, kind="local", origin="learned", entity=LABEL, **fields):
    return Skill(id, kind, entity, "text", origin, **fields)


@pytest.mark.parametrize(
    ("arm", "offered"),
    [
        ("full", "global local probed measured"),
        ("learned", "global local"),
        ("measured", "measured"),
        ("no-global", "local probed measured"),
        ("no-local", "global"),
        ("model=other", "global local probed"),
        ("none-again", ""),
    ],
)
def test_each_arm_offers_its_own_skills(arm, offered):
    skills = [
        skill("global", "global", issues=("rewrite-1",)),
        skill("local", issues=("rewrite-1",)),
        skill("probed", issues=("rewrite-1", "probe-1")),
        skill("measured", origin="measured"),
    ]
    control, chosen = choose_arms([arm])
    assert [it.id for it in skills if chosen.offers(it, {"probe-1"})] == offered.split()
    assert not any(control.offers(it, set()) for it in skills)


def test_arms_default_to_none_and_full_and_the_sweep_ends_with_all():
    assert [arm.name for arm in choose_arms([])] == ["none", "full"]
    assert [arm.k for arm in choose_arms(["none, k=sweep", "k=3"])[1:]] == [1, 3, 5, 10, None]


def test_beside_map_every_arm_with_skills_has_check():
    arms = choose_arms(["map,full,control,none-again"])
    assert [it.name for it in arms if it.checks] == ["map", "full", "control"]
    assert [it.checks for it in choose_arms([]) + choose_arms([], check=True)] == [0, 0, 0, 1]


def test_attempts_run_task_by_task_with_the_arms_in_every_order():
    tasks, arms = [Task(f"t{n}", None, {}, {}) for n in range(60)], choose_arms(["map,full"])
    trials = [Trial(task, arm, 0, (), Settings()) for task in tasks for arm in arms]
    ordered = list(in_running_order(trials))
    assert [it.task for it in ordered] == [it.task for it in trials]
    assert len({tuple(it.arm for it in ordered[at : at + 3]) for at in range(0, 180, 3)}) == 6


@pytest.mark.parametrize("name", ["ful", "k=0", "k=x", "model=", "none"])
def test_an_unusable_arm_is_refused(name):
    with pytest.raises(SkillForgeError):
        choose_arms([name])


def test_a_skill_must_come_from_an_ancestor_and_not_from_the_task(shop):
    snapshot, commits = shop
    split, base = commits["split"], commits["refactoring"]
    skills = [
        skill("older", commit=split),
        skill("same", commit=base),
        skill("future", commit=commits["label"]),
        skill("unknown", commit="0" * 40),
        skill("undated"),
        skill("own", commit=split, issues=("other", "task")),
        skill("probe", origin="measured", commit=split),
        skill("elsewhere", origin="measured", entity=DISCOUNTED, commit=split),
    ]
    barred = {"future", "unknown", "undated", "own"}
    assert exclusions(skills, Task("task", base, {}, LABEL_FIX), snapshot).keys() == barred
    probed = Task("task", base, {}, LABEL_FIX, from_probe=True, bug_patch="planted")
    assert exclusions(skills, probed, snapshot).keys() == barred | {"probe"}


def test_a_skill_that_quotes_what_a_practice_issue_took_out_is_excluded(shop):
    snapshot, _ = shop
    fixed = PRICES.lstrip().replace(*FIXES["label"])
    (added,) = set(fixed.splitlines()) - set(PRICES.splitlines())
    skills = [
        skill("quotes")._replace(text=f"Keep `{added.strip()}`."),
        skill("names")._replace(text="It serves `Basket.receipt`."),
    ]
    planted = Task("task", "", {}, LABEL_FIX, bug_patch="planted")
    assert exclusions(skills, planted, snapshot).keys() == {"quotes"}


@pytest.mark.parametrize(
    ("command", "runs"),
    [
        ("pytest", 1),
        ("cd x && python -m pytest -q tests | tail; uv run pytest", 2),
        ("A=1 .venv/bin/pytest -x\ntimeout 60 pytest", 2),
        ("python -m unittest", 1),
        ("go test ./freight && npm test; npm run test -- a; node --import tsx --test", 4),
        ("npx vitest run a.test.ts | tail; node_modules/.bin/jest; yarn mocha", 3),
        ("go vet ./... && cat jest.config.js && grep -r vitest .", 0),
        ("skillforge-synth check --model m && echo SUBMIT", 1),
        ("grep -rn pytest . && cat pytest.ini", 0),
        ("python -c 'import pytest'", 0),
    ],
)
def test_test_runs_are_counted_and_mentions_are_not(command, runs):
    assert count_test_runs(command) == runs


@pytest.mark.parametrize(
    ("edited", "unrelated"),
    [
        ([LABEL, "shop/prices.py", "shop/prices.py::new_helper"], 0),
        ([LABEL, DISCOUNTED], 1),
        (["shop/__init__.py", "scratch.py"], 2),
    ],
)
def test_unrelated_edits_are_those_that_the_true_fix_did_not_need(shop, edited, unrelated):
    edited = list(map(EntityId, edited))
    assert unrelated_edits(Task("task", None, {}, LABEL_FIX), edited, shop[0]) == unrelated


@pytest.mark.parametrize(
    ("is_outdated", "shown_after_step", "edited", "misled"),
    [(True, 0, LABEL, 1), (False, 0, LABEL, 0), (True, 1, LABEL, 0), (True, 0, DISCOUNTED, 0)],
)
def test_a_skill_misleads_when_outdated_and_shown_before_the_edit(
    shop, is_outdated, shown_after_step, edited, misled
):
    source = PRICES.replace("cents == 0", "cents <= 0") if is_outdated else PRICES
    lesson = skill("lesson", fingerprint=fingerprint_of(LABEL, source.encode()))
    steps = tuple(
        Step("", "", 0, "", edited=(edited,) * at, skills=("lesson",) * (at == shown_after_step))
        for at in range(2)
    )
    trajectory = Trajectory("id", "task", "job", "model", steps, "", (), False, "submitted")
    assert times_misled(trajectory, [lesson], FreshnessChecker(shop[0].tree)) == misled


@pytest.mark.parametrize(
    ("command", "step"),
    [("grep -n label x", None), ("grep -n -A40 label x", 1), ("rg -nC 5 label | head", 1)],
)
def test_a_search_opens_a_function_only_with_lines_around_its_match(command, step):
    steps = (Step("", command, 0, "", read=(LABEL,)),)
    trajectory = Trajectory("id", "task", "job", "model", steps, "", (), False, "submitted")
    assert first_opened(trajectory, {LABEL}) == step
