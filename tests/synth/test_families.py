"""One run on a small family of exporters: a short lesson, verified on its lines, for them all."""

import json
import re
import shutil
from types import SimpleNamespace

import pytest

from pytest_skillforge.languages.protocol import Project
from pytest_skillforge.repo import Checkout, Overlay
from pytest_skillforge.stages.distill.families import shared_habits
from skillforge_runtime import SkillHook
from skillforge_runtime.base import EntityId
from support import synth, write_files
from support.model_server import model_server, shell
from support.student import Student, asked, fenced, learned, practise

EXPORTER = """
from app.base import Exporter


class {name}(Exporter):
    def export(self, rows):
        text = {separator!r}.join(rows)
        {last}
        return text
"""
FLUSH = "self.mark_sent(rows)"
FILES = {
    "pytest.ini": "[pytest]\npythonpath = .",
    "app/__init__.py": "",
    "app/base.py": "class Exporter:\n    def mark_sent(self, rows):\n        rows.clear()",
    "app/comma.py": EXPORTER.format(name="Comma", separator=",", last=FLUSH),
    "app/tab.py": EXPORTER.format(name="Tab", separator="\t", last=FLUSH),
    "app/pipe.py": EXPORTER.format(name="Pipe", separator="|", last=FLUSH),
    "app/preview.py": EXPORTER.format(name="Preview", separator=" ", last="text = text[:9]"),
    "test_app.py": """
from app.comma import Comma


def test_joined():
    assert Comma().export(["a", "b"]) == "a,b"


class TestSending:
    def test_rows_go_once(self):
        rows = ["a"]
        Comma().export(rows)
        assert rows == []
""",
}
HOME = "app/comma.py::Comma.export"
LESSON = "An exporter calls mark_sent once it has its text, or the rows go out twice."


def rewrite(request):
    if "write: part of" in request.text:
        return fenced(FLUSH if LESSON in request.text else "len(rows)")
    return fenced('def export(self, rows):\n    text = ",".join(rows)\n    return text')


def distill(request):
    if request.job.startswith("shorten"):
        return json.dumps({"text": LESSON})
    line = int(re.search(r"(?m)^(\d+)\+ +self.mark_sent", request.text)[1])
    lesson = {"lesson": f"{LESSON} " * 5, "lines": [line, line], "task": "Finish up."}
    lessons = [{"entity": HOME, **lesson, "shared": "mark_sent"}]
    return json.dumps({"global_skills": [], "local_skills": lessons})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = write_files(tmp_path_factory.mktemp("family"), FILES)
    student = Student(
        select=lambda _: json.dumps({"units": [{"entity": HOME}]}),
        rewrite=rewrite,
        verify=rewrite,
        repair=lambda request: shell(f"cat test_app.py; seq {2000 + request.turn}"),
        distill=distill,
    )
    with model_server(student) as server:
        result = practise(root, server, "--focus", HOME, "--tests", "1", "--no-measured")
    return SimpleNamespace(root=root, server=server, result=result)


@pytest.fixture
def clone(run, tmp_path):
    shutil.copytree(run.root / ".skillforge/skills", tmp_path / ".skillforge/skills")
    return write_files(tmp_path, FILES)


def told(root, *paths):
    hook = SkillHook(root, model="student")
    return [LESSON in hook.on_file(path) for path in paths]


def test_the_repair_is_short_and_has_no_failing_test_to_read(run):
    turns = asked(run.server, "repair")
    seen = turns[1].messages[-1]["content"]
    assert len(turns) == 4
    assert "test_joined" in seen
    assert "TestSending" not in seen
    assert len(seen) < 2700


def test_a_long_lesson_is_shortened_without_sending_the_evidence_again(run):
    first, second = asked(run.server, "distill")
    assert "in 2 of the 3 other `export` methods of Exporter classes" in first.text
    assert "Comma" not in second.text
    assert [it["text"] for it in learned(run.root)] == [LESSON]


def test_it_is_verified_on_its_own_lines_and_the_control_shares_its_prefix(run):
    taught, control = asked(run.server, "verify")
    assert taught.text.startswith(control.text)
    assert "Finish up." in control.text
    assert ".join(rows)" in control.text
    assert FLUSH not in control.text
    assert learned(run.root)[0]["verified"]


def test_it_is_stored_once_and_reaches_the_members_that_keep_the_habit(run, clone):
    assert learned(run.root)[0]["members"] == [
        "app/pipe.py::Pipe.export",
        "app/tab.py::Tab.export",
    ]
    assert "for a family (2 more functions)" in run.result.stdout
    assert told(clone, "app/preview.py", "app/tab.py", "app/pipe.py") == [False, True, False]
    assert told(clone, "app/pipe.py", "app/comma.py") == [True, False]


def test_a_member_that_drops_the_habit_is_not_told_and_one_that_moves_is_followed(clone):
    write_files(clone, {"app/tab.py": FILES["app/tab.py"].replace(FLUSH, "pass")})
    assert told(clone, "app/tab.py", "app/pipe.py") == [False, True]
    (clone / "app/pipe.py").rename(clone / "app/bar.py")
    synth(clone, "refresh", "--no-measured", "--sandbox", "local")
    assert learned(clone)[0]["members"] == ["app/bar.py::Pipe.export"]


def test_a_member_outside_the_repository_is_a_mistake_in_the_file(clone):
    file = clone / ".skillforge/skills/app/comma.py.toml"
    file.write_text(file.read_text().replace("app/tab.py", "../tab.py"))
    result = synth(clone, "status", "--check", check=False)
    assert result.returncode == 1
    assert "members should be like" in result.stdout + result.stderr


def test_a_keyword_is_a_habit_of_those_that_make_the_same_call(tmp_path):
    calls = {"a": "log.warn(kind=1)", "b": "log.warn(kind=2)", "c": "log.warn(kind=3)"}
    calls |= {"d": "log.warn()", "e": "other(kind=4)"}
    source = "".join(f"def {name}():\n    {call}\n" for name, call in calls.items())
    tree = Checkout(write_files(tmp_path, {"m.py": source}))
    mistaken = Overlay(tree, {"m.py": source.replace("kind=1", "").encode()})
    (habit,) = shared_habits(Project(tree, ["m.py"]), mistaken, EntityId("m.py::a"))
    assert (habit.name, habit.members) == ("kind", ("m.py::b", "m.py::c"))
