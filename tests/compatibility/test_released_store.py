"""A store that release 57d7631 wrote still opens whole, and nothing in it is bought again."""

import json
import re
import shutil
from pathlib import Path

import pytest

import pytest_skillforge
from pytest_skillforge.base.formats import FORMATS
from pytest_skillforge.base.store import Store
from support import released_store as frozen
from support import synth
from support.formats import formats_by_folder
from support.model_server import SUBMIT, model_server

OUTPUTS = json.loads((frozen.FROZEN / "outputs.json").read_text())
SKILLS, ISSUES = OUTPUTS["json"]["skills"], OUTPUTS["json"]["issues --all"]
ISSUE_OF = {issue["entities"][0]: issue["instance_id"] for issue in ISSUES}
PACKAGE = Path(pytest_skillforge.__file__).parent

STAGE_RECORDS = ("plans", "practice", "issues", "journals", "trajectories", "distilled", "learned")
PAID = {name.removesuffix("/") for name, it in FORMATS.items() if it.kind == "paid"}
# The last turn of the half-finished repair, and the question about what it taught.
STILL_TO_SEND = [
    ("repair", f"repair-{ISSUE_OF[frozen.HALF_REPAIRED]}", 2),
    ("distill", f"distill-{ISSUE_OF[frozen.HALF_REPAIRED]}", 0),
]


def read_and_write_again(store, format, key, scratch):
    record = Store(store).records(format).get(key)
    assert record is not None, f"{format.folder}/{key} cannot be read"
    Store(scratch).records(format).put(key, record)
    return record_in(scratch / format.folder / f"{key}.json")


def record_in(path):
    return json.loads(path.read_text())["record"]


def without_additions(now, then):
    """`now` with only the keys that `then` has, at any depth: a new field breaks nothing."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_additions(now[key], then[key]) for key in then if key in now}
    if isinstance(then, list) and then[1:2] in (["global"], ["local"]):
        return now[: len(then)]  # a skill is stored as a list, with new fields at its end
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now


def assert_kept(now, then):
    assert without_additions(now, then) == then


def listed(root, *command):
    return [json.loads(line) for line in synth(root, *command, "--json").stdout.splitlines()]


def by_id(items):
    return {item.get("id") or item["instance_id"]: item for item in items}


def pay(root, command, *arguments, env=None):
    """The requests that the command sent, and what it printed."""

    def answer(request):
        return SUBMIT if request.stage == "repair" else '{"global_skills": [], "local_skills": []}'

    with model_server(answer) as server:
        endpoint = ("--model", "student", "--base-url", server.url, "--sandbox", "local")
        prices = ("--price-input", "1", "--price-output", "4")
        result = synth(root, command, *endpoint, *prices, *arguments, env=env, check=False)
    sent = [(it.stage, it.job, it.turn) for it in server.requests]
    assert result.returncode == 0, (sent, result.stderr)
    assert not list(root.rglob("*.damaged"))
    return sent, result.stdout


@pytest.fixture
def root(tmp_path):
    return frozen.thaw(tmp_path / "ledger")


def test_every_record_is_read_with_no_field_lost_or_changed(root, tmp_path):
    top, formats = root / ".skillforge", formats_by_folder()
    seen = set()
    for store in (top, *(top / "eval").glob("*/")):
        for folder, format in formats.items():
            for path in (store / folder).glob("*.json"):
                stored = record_in(path)
                assert_kept(read_and_write_again(store, format, path.stem, tmp_path), stored)
                seen.add(folder)
    assert seen >= PAID - {"provenance"}  # the release kept that in its skill files
    assert not list(top.rglob("*.damaged"))


@pytest.mark.parametrize("command", ["skills", "issues", "issues --all"])
def test_listings_keep_their_values(root, command):
    now, then = by_id(listed(root, *command.split())), by_id(OUTPUTS["json"][command])
    assert now.keys() == then.keys()
    assert_kept(now, then)


def test_status_keeps_its_values(root):
    (then,) = OUTPUTS["json"]["status"]
    # The trace is not frozen: it costs only time, and describes the machine that made it.
    assert_kept(listed(root, "status")[0], {key: then[key] for key in then.keys() - {"trace"}})


def test_show_finds_an_issue_with_its_repair_and_skills(root):
    issue = by_id(ISSUES)[ISSUE_OF[frozen.TAUGHT[0]]]
    taught = [skill for skill in SKILLS if issue["instance_id"] in skill["issues"]]
    shown = synth(root, "show", issue["instance_id"]).stdout
    expected = [issue["problem_statement"], *issue["FAIL_TO_PASS"], "cat src/ledger/money.py"]
    assert [it for it in (*expected, *(it["id"] for it in taught)) if it not in shown] == []
    assert taught[0]["text"] in synth(root, "show", taught[0]["id"]).stdout


def test_resuming_pays_for_only_the_rest_of_the_repair_and_keeps_what_a_person_decided(root):
    (journal,) = map(record_in, root.glob(".skillforge/journals/*.json"))
    (batch,) = map(record_in, root.glob(".skillforge/waiting-skills/*.json"))
    # Without its stored replies, only the journal can supply the first turns.
    for path in root.glob(".skillforge/replies/*.json"):
        if record_in(path)["job"] == STILL_TO_SEND[0][1]:
            path.unlink()

    assert pay(root, "run", *frozen.PRACTICE)[0] == STILL_TO_SEND

    repairs = map(record_in, root.glob(".skillforge/trajectories/*.json"))
    (repair,) = (it for it in repairs if it["job"] == STILL_TO_SEND[0][1])
    assert_kept(repair["steps"][:2], [turn["step"] for turn in journal["turns"]])
    assert "+# Looked at." in repair["patch"]
    skills = by_id(listed(root, "skills"))
    for mark in ("edited", "pinned", "disabled"):
        (marked,) = (skill for skill in SKILLS if skill[mark])
        assert_kept(skills[marked["id"]], marked)
    assert OUTPUTS["deleted"] not in skills
    (waiting,) = batch["skills"]
    assert waiting[0] in skills
    assert ISSUE_OF[frozen.REJECTED] not in by_id(listed(root, "issues"))


def assert_replies_replay(root, env=None):
    """A reply is found by its prompt, so this pins every prompt byte for byte."""
    store = root / ".skillforge"
    shutil.rmtree(store / "skills")
    for folder in (*STAGE_RECORDS, "waiting-skills"):
        for path in (store / folder).iterdir():
            if path.stem != ISSUE_OF[frozen.REJECTED]:  # or it would be repaired
                path.unlink()
    assert pay(root, "run", *frozen.PRACTICE, env=env)[0] == STILL_TO_SEND
    assert by_id(listed(root, "issues", "--all")).keys() == by_id(ISSUES).keys()
    skills = by_id(listed(root, "skills"))
    for skill in (it for it in SKILLS if it["origin"] == "learned" and not it["edited"]):
        assert_kept(skills[skill["id"]], {key: skill[key] for key in ("text", "proof")})


def assert_evaluation_stands(root, name, env=None):
    """Without replies, so that only finished practice and finished attempts can spare requests."""
    for folder in list(root.glob(".skillforge/eval/*/replies")):
        shutil.rmtree(folder)
    finished = sorted(root.glob(".skillforge/eval/*/finished/*"))
    sent, printed = pay(root, "eval", *frozen.EVALUATIONS[name], env=env)
    assert sent == []
    assert sorted(root.glob(".skillforge/eval/*/finished/*")) == finished
    then = OUTPUTS["eval"][name]
    assert_kept(json.loads(printed), {key: then[key] for key in ("id", "tasks", "outcomes")})


def test_stored_replies_answer_every_question_again(root):
    assert_replies_replay(root)


@pytest.mark.parametrize("name", frozen.EVALUATIONS)
def test_a_finished_evaluation_pays_for_nothing(root, name):
    assert_evaluation_stands(root, name)


def test_stored_replies_answer_an_evaluation_again(root):
    for folder in ("statements", "trajectories"):
        shutil.rmtree(root / ".skillforge" / "eval" / "attempts" / folder)
    assert pay(root, "eval", *frozen.EVALUATIONS["history"])[0] == []


@pytest.fixture(scope="module")
def refactored(tmp_path_factory):
    """The environment for a copy of SkillForge with other reply classes and two more settings."""
    folder = tmp_path_factory.mktemp("refactored")
    package = shutil.copytree(PACKAGE, folder / PACKAGE.name)
    classes = settings = 0
    for path in package.rglob("*.py"):
        text = path.read_text()
        for name in re.findall(r"(?m)^class (\w+)\(BaseModel\):", text):
            text = re.sub(rf"\b{name}\b", f"{name}Renamed", text) + f"{name} = {name}Renamed\n"
        text, count = re.subn(r"\(BaseModel\):\n", '\\g<0>    """Reworded."""\n', text)
        classes += count
        added = r'    new_\1: int = setting(1, "New.")\n\g<0>'
        text, count = re.subn(r"(?m)^    (max_steps|verify_pairs): int = setting\(", added, text)
        settings += count
        path.write_text(text)
    assert classes >= 3 and settings == 2
    env = {"PYTHONPATH": str(folder)}
    assert "--new-max-steps" in synth(folder, "eval", "--help", env=env).stdout
    return env


@pytest.mark.slow
def test_renamed_classes_and_reworded_docstrings_cost_nothing(root, refactored):
    assert_replies_replay(root, refactored)


@pytest.mark.slow
def test_a_new_setting_pays_for_nothing_until_it_is_used(root, refactored):
    assert_evaluation_stands(root, "history", refactored)
    for changed in ("--new-max-steps", "--max-steps"):
        sent, _ = pay(root, "eval", *frozen.EVALUATIONS["history"], changed, "9", env=refactored)
        assert [stage for stage, *_ in sent] == ["repair", "repair"]
