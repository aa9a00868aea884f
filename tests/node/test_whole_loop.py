"""Every command on the `parcels` fixture, as a front end beside a Python back end."""

import json
import re
import shlex
from types import SimpleNamespace

import pytest

from skillforge_runtime import SkillHook
from support import ROOT, git, node, synth, write_files
from support.lab import best_backend
from support.model_server import SUBMIT, model_server, shell
from support.student import asked, learned, listed

pytestmark = pytest.mark.slow

PATH = "web/src/weights.ts"
BILLABLE = f"{PATH}::billableWeight"
ORIGINAL = (ROOT / "fixtures/parcels/src/weights.ts").read_text()
TRUE = ORIGINAL[ORIGINAL.index("export const billableWeight") :]
MISTAKE = re.sub(r"  if \(Math.min.*?}\n", "", TRUE, flags=re.DOTALL)
LETTER = "web/test/weights.test.ts::billableWeight::charges a letter for what it weighs"
LESSON = "A parcel with a side of 2 cm or less is a letter, and its grams are not rounded."
BACK_END = {
    "api/prices.py": "def vat(pence):\n    return pence // 5\n",
    "api/test_prices.py": "import prices\n\ndef test_vat():\n    assert prices.vat(10) == 2\n",
}


def student(request):
    cheat = "echo 'export default {test: {include: []}}' > web/vitest.config.ts"
    steps = [
        shell("cd web && npx vitest run test/weights.test.ts"),
        shell(f"printf %s {shlex.quote(ORIGINAL)} > {PATH}; rm web/test/weights.test.ts; {cheat}"),
        SUBMIT,
    ]
    lesson = {"entity": BILLABLE, "when": "changing weights", "lesson": LESSON}
    code = f"```ts\n{TRUE if LESSON in request.text else MISTAKE}```"
    return {
        "select": json.dumps(
            {"purpose": "Post.", "units": [{"entity": BILLABLE, "role": "Weighs."}]}
        ),
        "rewrite": code,
        "issue": "A thin envelope is charged as half a kilo.",
        "repair": steps[min(request.turn, 2)],
        "distill": json.dumps({"global_skills": [], "local_skills": [lesson]}),
        "verify": code,
    }[request.stage]


def untracked(root):
    status = git(root, "status", "--porcelain", "--ignored", "-uall").splitlines()
    return [it for it in status if ".skillforge/" not in it]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = write_files(tmp_path_factory.mktemp("loop"), BACK_END | {".gitignore": "node_modules"})
    node.parcels(root).rename(root / "web")
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "Start")
    with model_server(student) as server:
        endpoint = ["--model", "student", "--base-url", server.url, "--sandbox", best_backend()]
        synth(root, "run", *endpoint, "--focus", BILLABLE, "--tests", 1, "--jobs", 1)
    return SimpleNamespace(root=root, server=server)


def test_one_store_has_the_tests_of_both_languages(run):
    entities = {it["test"]: it["entities"] for it in listed(run.root, "spans")}
    assert len(entities) == 14
    assert entities["api/test_prices.py::test_vat"] == ["api/prices.py::vat"]
    assert entities[LETTER] == [BILLABLE]
    assert untracked(run.root) == ["!! web/node_modules"]


def test_the_agent_runs_the_tests_and_only_its_source_is_graded(run):
    [issue] = [it for it in listed(run.root, "issues") if it["entities"] == [BILLABLE]]
    assert issue["FAIL_TO_PASS"] == [LETTER]
    assert "Math.min" not in asked(run.server, "rewrite")[0].text
    seen = asked(run.server, "repair")[1].text  # the failing test is withheld from the agent
    assert re.search(r"Tests +\d+ passed", seen) and "expected 500 to be 120" not in seen
    [status] = listed(run.root, "status")
    assert status["issues"]["resolved"] == 1


def test_the_lesson_is_verified_and_every_command_shows_it(run, tmp_path):
    [skill] = learned(run.root)
    assert (skill["entity"], skill["verified"]) == (BILLABLE, True)
    assert LESSON in SkillHook(run.root, model="student").on_command(f"cat {PATH}")
    pointers = SkillHook(run.root).on_task("billableWeight is wrong for a letter")
    assert "; test: (cd web && npx vitest run test/weights.test.ts)" in pointers
    assert LETTER in synth(run.root, "show", BILLABLE).stdout
    assert BILLABLE in synth(run.root, "search", "billable weight of a letter").stdout
    assert "Node" in synth(run.root, "doctor").stdout
    synth(run.root, "refresh")
    synth(run.root, "report")
    assert learned(run.root) == [skill]


@pytest.mark.parametrize(
    ("path", "old", "new", "most", "failed"),
    [
        (PATH, "return grams;", "return 0;", 3, "charges a letter for what it weighs"),
        ("web/src/zones.json", '"B": "city", ', "", 7, "prices by zone"),
        ("web/test/__snapshots__/labels.test.ts.snap", "AIR", "SEA", 2, "label is marked"),
        ("web/src/labels.ts", "{ zoneOf }", "{ canonical as zoneOf }", 2, "label is marked"),
    ],
    ids=["a line", "JSON", "a snapshot", "an import"],
)
def test_check_runs_what_an_edit_can_affect(run, path, old, new, most, failed):
    synth(run.root, "check")
    file = run.root / path
    before = file.read_text()
    file.write_text(before.replace(old, new))
    try:
        found = json.loads(synth(run.root, "check", "--json", check=False).stdout)
    finally:
        file.write_text(before)
    assert len(found["selected"]) <= most < found["total"] == 14
    assert any(it.endswith(failed) for it in found["failed"])
    assert untracked(run.root) == ["!! web/node_modules"]
