import subprocess
import sys
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.library import draft
from pytest_skillforge.library.redaction import Redactor
from pytest_skillforge.library.toml_blocks import block_for
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.skills.files import read_skill_file, read_skills
from skillforge_runtime.skills.skill import Proof, Skill
from skillforge_runtime.skills.validation import MAX_TEXT, clean_text
from support import ROOT, git
from support.skills import shop_library, skill_for, three_skills

SUM = "shop/cart.py::total"


def contents(library):
    files = (path for path in library.folder.rglob("*") if path.is_file())
    return {path.relative_to(library.folder).as_posix(): path.read_bytes() for path in files}


def test_every_field_survives_in_plain_toml(library, cart_file):
    skill = skill_for(
        library,
        SUM,
        "Match \\d+ in “prices”,\n\n    not 'words'.",
        model="gpt-5-mini",
        commit="abc123",
        issues=("shop-1",),
        related=("shop/post.py::ship",),
        terms="cents cents 価格",
        proof=Proof(2, 2, 0),
    )
    assert library.save([skill]) == [skill]
    assert read_skills(library.folder) == ([skill], [])
    assert tomllib.loads(cart_file.read_text(encoding="utf-8"))["format"] == 2
    assert not {"commit", "terms"} & tomllib.loads(cart_file.read_text("utf-8"))["skill"][0].keys()
    assert skill.text in cart_file.read_text(encoding="utf-8")


PIECES = ["'''", '"""', "'", "\\", "\n", "[[skill]]", "<<<<<<< a", ">>>>>>> b", "# ", "{{ x }}"]


@settings(max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map("".join))
def test_any_text_survives(tmp_path_factory, text):
    text = clean_text(text) or "x"
    skills = [Skill(id, "local", EntityId("a.py"), text, "measured", issues=(text,)) for id in "ab"]
    path = tmp_path_factory.getbasetemp() / "any-text.toml"
    path.write_text("".join(map(block_for, skills)), encoding="utf-8")
    assert read_skill_file(path) == (skills, [])


def test_the_files_do_not_depend_on_the_order_of_saving(library, saved, tmp_path):
    other = shop_library(tmp_path / "other")
    for skill in reversed(three_skills(other)):
        other.save([skill])
    assert contents(other) == contents(library)
    assert set(contents(library)) == {
        "shop/cart.py.toml",
        "shop/post.py.toml",
        ".written/shop/cart.py.txt",
        ".written/shop/post.py.txt",
    }


def test_saving_the_same_skills_at_a_later_commit_writes_nothing(library):
    def stamps():
        files = (path for path in library.store.folder.rglob("*") if path.suffix != ".lock")
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}

    library.save(skill._replace(commit="first") for skill in three_skills(library))
    before = stamps()
    assert library.save(skill._replace(commit="second") for skill in three_skills(library)) == []
    assert stamps() == before


def test_a_retired_skill_leaves_its_file_and_may_return(library, saved):
    library.save([], retire=[skill.id for skill in saved])
    assert contents(library) == {}
    assert library.save(saved) == saved


def test_keeping_both_sides_of_a_merge_turns_no_retirement_into_a_deletion(library, saved):
    library.save([saved[0]._replace(evidence="caller")])
    register = library.folder / ".written/shop/cart.py.txt"
    theirs = register.read_text()
    library.save([], retire=[saved[0].id])
    register.write_text(register.read_text() + theirs)
    assert library.save(saved) == saved[:1]


def test_git_sees_the_skills_and_nothing_else(library, saved):
    git(library.root, "init", "-q")
    seen = git(library.root, "ls-files", "--others", "--exclude-standard", ".skillforge").split()
    expected = [".gitignore", *(f"skills/{name}" for name in contents(library))]
    assert sorted(seen) == sorted(f".skillforge/{name}" for name in expected)


def test_text_is_bounded_and_loses_control_characters(library):
    text = "\x1b[31mRed\x1b[0m\x00 \u202eand\U000e0041 {{ 7 * 7 }}\r\n" + "long " * 2000
    (skill,) = library.save([skill_for(library, SUM, text)])
    assert skill.text.startswith("Red and {{ 7 * 7 }}\nlong")
    assert len(skill.text) <= MAX_TEXT
    assert library.skills() == [skill]


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("Call with ", "sk-" + "dummy0" * 5, "."),
        ("", "ghp_" + "Dummy1" * 6, ""),
        ("id ", "AKIA" + "DUMMY234" * 2, ""),
        ("postgres://app:", "dummy-pass", "@db/shop"),
        ("Authorization: Bearer ", "dummy1234567890abcdef", "."),
        ("api_key = '", "dummy1234567890abcdef", "'"),
        ("os.environ['API_KEY'] = '", "dummy1234567890abcdef", "'"),
        ("api_key: str  = '", "dummy1234567890abcdef", "'"),
        ("api_key: `", "dummy1234567890abcdef", "`"),
        ("AWS_SECRET_ACCESS_KEY=", "dummyDummy/K7dummy/dummyKEY", " is set"),
        ("password=", "dummy2dummy2", "."),
        ("SECRET_KEY = '", "dummy-#(d@mmy)!x", "'"),
        ('password="', "dummydummy", '"'),
        ("-----BEGIN RSA " + "PRIVATE KEY-----\n", "ZHVtbXk", "\n"),
        ("The value ", "dummy-from-the-environment", " is used."),
    ],
)
def test_secrets_do_not_reach_the_files(library, monkeypatch, before, secret, after):
    monkeypatch.setenv("SHOP_API_KEY", "dummy-from-the-environment")
    text = before + secret + after
    (skill,) = library.save([skill_for(library, SUM, text, terms=text)])
    assert "[redacted]" in skill.text
    assert not any(secret.encode() in content for content in contents(library).values())


@pytest.mark.parametrize(
    "text",
    [
        "token = self.next_token_after_comment(2)",
        "Pass key=operator.itemgetter(0), and see test_task-scheduling_keeps_order_2.",
        "password: str, as in https://{user}:{password}@host",
        "KeyError: 'a_rather_long_column_name_2'",
        "Without `key == 'schema_version_2024'`, pk_of_the_parent_row_v10 is lost.",
        "Run it with lmstudio.",
        "Without `password = pbkdf2sha256(raw)`, secret=self.secret_key is passed on.",
    ],
)
def test_ordinary_text_is_not_taken_for_a_secret(monkeypatch, text):
    monkeypatch.setenv("OPENAI_API_KEY", "lmstudio")
    assert Redactor()(text) == text


@pytest.mark.parametrize("entity", ["../outside.py::f", "/outside.py", "C:/outside.py", ""])
def test_an_entity_cannot_name_a_file_outside(library, entity):
    assert library.save([Skill("id", "local", EntityId(entity), "Text.", "measured")]) == []
    assert not list(library.root.parent.rglob("outside*"))


@pytest.mark.parametrize("writes", range(7))
def test_a_save_that_is_cut_short_makes_nothing_look_deleted(library, saved, monkeypatch, writes):
    def write_until_full(path, content):
        if not next(allowed, False):
            raise SkillForgeError("The disk is full.", "Free some space.")
        write(path, content)

    allowed, write = iter([True] * writes), draft.write_atomically
    new = [skill_for(library, path, "On the file.") for path in ("shop/cart.py", "shop/post.py")]
    with monkeypatch.context() as patch, pytest.raises(SkillForgeError):
        patch.setattr(draft, "write_atomically", write_until_full)
        library.save(new, retire=[saved[0].id])
    library.save([*new, *saved])
    assert set(library.skills()) == {*new, *saved}


def test_processes_that_save_at_once_lose_nothing(library):
    script = (
        "import pathlib, sys; from support.skills import *\n"
        "library = SkillLibrary(Store.of(root := pathlib.Path(sys.argv[1])), root)\n"
        "for n in range(5):\n"
        "    library.save([skill_for(library, 'shop/cart.py', 'Text.', key=sys.argv[2] + str(n))])"
    )
    command = [sys.executable, "-c", script, library.root]
    savers = [subprocess.Popen([*command, name], cwd=ROOT / "tests") for name in "ab"]
    assert [saver.wait() for saver in savers] == [0, 0]
    assert len(library.skills()) == 10
