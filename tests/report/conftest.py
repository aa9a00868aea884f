import shutil

import pytest

from pytest_skillforge.base.funnel import FUNNELS, Funnel
from pytest_skillforge.base.store import Store
from pytest_skillforge.evaluate import metrics
from pytest_skillforge.evaluate.records import EVALUATIONS, Cost, Evaluation, Outcome
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.models.protocol import Reply, Usage
from pytest_skillforge.models.spending import REPLIES, StoredReply
from pytest_skillforge.repo.patches import make_patch
from pytest_skillforge.stages.issues.records import ISSUES, PracticeIssue
from pytest_skillforge.stages.repair.records import TRAJECTORIES, Step, Trajectory, trajectory_id
from skillforge_runtime.skills.skill import Proof
from support import write_files
from support.skills import TOTAL, shop_library, skill_for, trace_tests

TESTS = """
    from types import SimpleNamespace
    from shop.cart import Basket, total

    def test_total():
        basket = Basket()
        basket.add(SimpleNamespace(name="tea", price=5, count=2))
        assert total(basket.items) == 10
"""
SUM = "shop/cart.py::total"


@pytest.fixture(scope="session")
def traced(tmp_path_factory):
    root = shop_library(tmp_path_factory.mktemp("traced")).root
    write_files(root, {"tests/test_cart.py": TESTS})
    trace_tests(root)
    return root


@pytest.fixture
def library(traced, tmp_path):
    root = shutil.copytree(traced, tmp_path / "shop")
    return SkillLibrary(Store.of(root), root)


@pytest.fixture
def fill(library):
    """Stores a record of every kind, with `extra` in each text that comes from outside."""

    def fill(extra="", cost=0.25):
        _practice(library, extra)
        reply = Reply("", usage=Usage(12_000, 345))
        stored = StoredReply("gpt-5-mini", "repair", "job", 0, 0, reply, cost)
        library.store.records(REPLIES).put("one", stored)
        funnel = Funnel()
        funnel.count("synth", "features", 20)
        funnel.drop("synth", f"recalled{extra}", f"test_total{extra}", count=7)
        funnel.note(f"This model knows this code.{extra}")
        library.store.records(FUNNELS).put("latest", funnel.record())
        library.store.records(EVALUATIONS).put("one", _evaluation(extra))
        return library

    return fill


def _practice(library, extra):
    id, model, failing = f"shop-1{extra}", f"gpt-5-mini{extra}", (f"test_total[{extra}]",)
    bug = TOTAL.replace("// 100", f"/ 100  # {extra}").encode()
    patch = make_patch(lambda _: TOTAL.encode(), {"shop/cart.py": bug})
    statement = f"Totals have fractions of a cent{extra}\n\nI expected 10."
    issue = PracticeIssue(
        id, None, statement, "", patch, failing, (), (SUM,), "rewrite", model, 1, "f", (), 1, ()
    )
    step = Step(f"Look first.{extra}", f"cat shop/cart.py {extra}", 1, f"What it printed{extra}")
    key = trajectory_id(id, f"repair-{id}", model)
    attempt = Trajectory(key, id, "job", model, (step,), patch, (), False, "step limit")
    library.store.records(ISSUES).put(id, issue)
    library.store.records(TRAJECTORIES).put(key, attempt)
    text, proof = f"Money is whole `cents`.{extra}", Proof(2, 2, 0)
    library.save(
        [
            skill_for(library, SUM, text, model=model, issues=(id,), proof=proof),
            skill_for(library, "shop/cart.py::Basket.add", "Items stay sorted.", kind="global"),
        ]
    )


def _evaluation(extra):
    tasks = tuple(f"task-{n}{extra}" for n in range(10))
    solved = {"none": 4, "full": 6, f"model=other{extra}": 3}
    outcomes = tuple(
        Outcome(task, arm, 0, "", n < solved[arm], 9, 1, 0, 2, 1, 0, Cost(9000, 0.05))
        for n, task in enumerate(tasks)
        for arm in solved
    )
    arms = tuple(metrics.arm_figures(arm, outcomes, 2, Cost(50_000, 0.25)) for arm in solved)
    return Evaluation(
        id="one",
        finished="2026-01-02T03:04:05Z",
        source="history",
        model=f"gpt-5-mini{extra}",
        split="0123456789abcdef",
        tasks=tasks,
        planned_tasks=12,
        repeats=1,
        arms=arms,
        comparisons=tuple(metrics.compare(arms, outcomes)),
        excluded_skills={f"from a later commit{extra}": 3},
        caveats=(f"Two tasks did not finish.{extra}",),
        outcomes=outcomes,
    )
