"""Every command on the `depot` fixture, with a scripted model that gets one function wrong."""

import json
import re
import shlex
from types import SimpleNamespace

import pytest

from skillforge_runtime import SkillHook
from skillforge_runtime.syntax import source_file
from support import ROOT, git, synth
from support.go import depot
from support.lab import best_backend
from support.model_server import SUBMIT, model_server, shell
from support.student import Student, asked, gaps_in, learned, listed

pytestmark = pytest.mark.slow

DEPOT = ROOT / "fixtures" / "depot"
FILE = "freight/freight.go"
SPLIT = f"{FILE}::Split"
LESSON = "What is left over after rounding goes to the heaviest order."
STATEMENT = "Sharing a freight charge between orders gives the wrong amounts."
WRONG = """func Split(cents int, weights []int) []int {
	total := 0
	for _, weight := range weights {
		total += weight
	}
	shares, left := make([]int, len(weights)), cents
	for i, weight := range weights {
		shares[i] = int(math.Floor(float64(cents*weight) / float64(total)))
		left -= shares[i]
	}
	shares[len(shares)-1] += left
	return shares
}"""


def true_code(entity):
    path = entity.partition("::")[0]
    file = source_file(path, (DEPOT / path).read_bytes())
    found = next(it for it in file.entities if it.id == entity)
    return "\n".join((DEPOT / path).read_text().split("\n")[found.first - 1 : found.last])


class GoStudent(Student):
    """Its first rewrite does not compile. In repair it also spoils a test, its data and go.mod."""

    def select(self, request):
        return json.dumps({"purpose": "Freight.", "units": [{"entity": SPLIT, "role": "Splits."}]})

    def rewrite(self, request):
        is_first = request.stage == "rewrite" and len(request.messages) == 1
        wrong = WRONG.replace("return shares", "return parts") if is_first else WRONG
        codes = (wrong if it == SPLIT else true_code(it) for it in gaps_in(request))
        return "\n".join(f"```go\n{it}\n```" for it in codes)

    def issue(self, request):
        return STATEMENT

    def repair(self, request):
        restore = f"printf %s {shlex.quote((DEPOT / FILE).read_text())} > {FILE}"
        spoil = "echo x | tee -a go.mod freight/freight_test.go > freight/testdata/quotes.txt"
        steps = [shell(f"cat {FILE}; go test ./freight"), shell(f"{restore}; {spoil}"), SUBMIT]
        return steps[min(request.turn, 2)]

    def distill(self, request):
        role = {"role": "Decides how a charge is shared.", "playbook": "Wrong amounts start here."}
        lesson = {"when": "changing how a charge is shared", "lesson": LESSON}
        return json.dumps(
            {
                "global_skills": [{"entity": SPLIT, **role, "related": []}],
                "local_skills": [{"entity": SPLIT, **lesson}],
            }
        )

    def verify(self, request):
        return (
            f"```go\n{true_code(SPLIT)}\n```" if LESSON in request.text else self.rewrite(request)
        )


def with_model(root, server, *arguments):
    endpoint = ["--model", "student", "--base-url", server.url, "--sandbox", best_backend()]
    return synth(root, *arguments, *endpoint)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = depot(tmp_path_factory.mktemp("loop"))
    with model_server(GoStudent()) as server:
        result = with_model(root, server, "run", "--focus", SPLIT, "--tests", "1")
    return SimpleNamespace(root=root, server=server, result=result)


def test_a_rewrite_that_does_not_compile_goes_back_once(run):
    first, second = asked(run.server, "rewrite")
    assert "heaviest" not in first.text
    assert re.search(r"freight/freight.go:\d+:\d+: undefined: parts", second.text)


def test_the_issue_holds_only_the_wrong_line_and_no_import_that_it_does_not_need(run):
    (issue,) = listed(run.root, "issues")
    assert issue["FAIL_TO_PASS"] == ["freight/freight_test.go::TestSplit"]
    assert "shares[len(shares)-1] += left" in issue["bug_patch"]
    assert "math" not in issue["bug_patch"]


def test_the_agent_runs_go_and_only_its_source_is_graded(run):
    # The failing test is withheld, and what is left of its file still compiles.
    assert re.search(r"ok\s+example.com/depot/freight", asked(run.server, "repair")[1].text)
    (status,) = listed(run.root, "status")
    assert status["issues"]["resolved"] == 1
    assert git(run.root, "status", "--porcelain", "--", ":!.skillforge") == ""


def test_the_lesson_is_verified_found_and_served(run):
    (lesson,) = [it for it in learned(run.root) if it["kind"] == "local"]
    assert (lesson["entity"], lesson["verified"], lesson["freshness"]) == (SPLIT, True, "fresh")
    assert listed(run.root, "search", "a charge is shared wrongly")[0]["entity"] == SPLIT
    assert LESSON in SkillHook(run.root, model="student").on_command(f"cat {FILE}")


def test_doctor_report_and_check_speak_of_go(run):
    assert re.search(r"bin/go \(Go 1\.\d+", synth(run.root, "doctor").stdout)
    synth(run.root, "report")
    assert FILE in (run.root / ".skillforge" / "report.html").read_text()
    assert "any of the 11 tests" in synth(run.root, "check").stdout


def test_a_past_fix_is_replayed_and_evaluated(tmp_path):
    root = depot(tmp_path)
    tests = root / "freight/freight_test.go"
    (root / FILE).write_text((DEPOT / FILE).read_text().replace("shares[heaviest]", "shares[0]"))
    tests.write_text(tests.read_text().replace("16, 68, 16", "18, 66, 16"))
    git(root, "commit", "-qa", "--amend", "-m", "Start")
    for path in (FILE, "freight/freight_test.go"):
        (root / path).write_bytes((DEPOT / path).read_bytes())
    git(root, "commit", "-qam", "Fix the shares of a charge\n\nThe first order paid too much.")
    synth(root, "synth", "--replay")
    (issue,) = listed(root, "issues")
    assert (issue["origin"], issue["entities"]) == ("history", [SPLIT])
    assert issue["FAIL_TO_PASS"] == ["freight/freight_test.go::TestSplit"]
    with model_server(GoStudent()) as server:
        arguments = ("eval", "--split", "HEAD~1", "--arm", "map", "--json")
        result = json.loads(with_model(root, server, *arguments).stdout)
    assert [it["resolved"] for it in result["arms"]] == [1, 1]
