"""Skill files of format 1 become format 2 with nothing lost, and nothing brought back."""

import itertools
import re
import subprocess

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.base.store import Store
from pytest_skillforge.library import draft
from pytest_skillforge.library.library import SkillLibrary
from skillforge_runtime import SkillHook
from skillforge_runtime.skills.files import load_skill_file
from support import git
from support import released_store as frozen
from support.skills import replace_in

OWN = "\n[[skill]]\nentity = 'src/ledger/book.py'\norigin = 'learned'\ntext = 'Mine.'\n"


def library_at(root):
    return SkillLibrary(Store.of(root), root)


def state_of(library):
    read = library_at(library.root).read()
    return read.skills, read.deleted, read.problems


def contents(library):
    return {path: path.read_bytes() for path in library.folder.rglob("*") if path.is_file()}


def commit(library):
    git(library.root, "add", "-A")
    git(library.root, "commit", "-qm", "work")


@pytest.fixture
def library(tmp_path):
    return library_at(frozen.thaw(tmp_path / "ledger"))


def migrate(library):
    with library.changing(ids=()):
        pass


def test_reading_writes_nothing(library):
    before = contents(library)
    assert library.skills() and SkillHook(library.root).on_file("src/ledger/book.py")
    assert contents(library) == before


def test_the_first_write_migrates_all_and_the_second_changes_nothing(library):
    book = library.folder / "src/ledger/book.py.toml"
    replace_in(book, "[[skill]]", "# on the file\n\n# above\n[[skill]]")
    book.write_text(re.sub(r"(?m)^commit.*", r"\g<0>  # beside", book.read_text(), count=1) + OWN)
    before = state_of(library)
    assert before[1] and [it.text for it in before[0].values() if it.origin == "person"] == [
        "Mine."
    ]
    migrate(library)
    assert state_of(library) == before
    assert all(it in book.read_text() for it in ("# on the file", "# above", "# beside"))
    after = contents(library)
    assert not re.search(rb"(?m)^(commit|terms|format = 1)", b"\n".join(after.values()))
    migrate(library)
    assert contents(library) == after


def test_a_migration_may_be_killed_after_any_write(library, monkeypatch):
    def write_once(path, content):
        if not next(allowed, False):
            raise SkillForgeError("Killed.", "Run it again.")
        write(path, content)

    before, write = state_of(library), draft.write_atomically
    monkeypatch.setattr(draft, "write_atomically", write_once)
    for kills in itertools.count():
        allowed = iter([True])
        try:
            migrate(library)
            break
        except SkillForgeError:
            assert state_of(library) == before and kills < 100
    assert kills > 10 and state_of(library) == before
    assert not (library.folder / "written.txt").exists()


def test_a_branch_in_format_1_merges_into_format_2(library):
    def remove(skill):
        path = library.folder / f"{skill.entity.path}.toml"
        (block,) = (it for it in load_skill_file(str(path)).blocks if it.skill.id == skill.id)
        replace_in(path, block.text, "")

    root, shared = library.root, library.folder / "written.txt"
    book = library.folder / "src/ledger/book.py.toml"
    skills, deleted, _ = state_of(library)
    in_book = [it for it in skills.values() if it.entity.path == "src/ledger/book.py"]
    they_delete, they_retire, they_edit, we_delete, we_retire = in_book
    commit(library)
    git(root, "checkout", "-qb", "old")
    remove(they_delete), remove(they_retire)
    shared.write_text(re.sub(rf"({they_retire.id}) \w+", r"\1 retired", shared.read_text()))
    shared.write_text(shared.read_text() + "made-and-deleted 0000abcd - src/ledger/book.py\n")
    replace_in(book, they_edit.text, "Their words.")
    commit(library)
    git(root, "checkout", "-q", "-")
    library.save([], retire=[we_retire.id])
    remove(we_delete)
    commit(library)

    with pytest.raises(subprocess.CalledProcessError):
        git(root, "merge", "old")
    # Where one side removed a block and the other changed it, the removal stands.
    book.write_text(re.sub(r"(?ms)^<{7}.*?^>{7}[^\n]*\n", "", book.read_text()))
    commit(library)
    assert shared.exists()
    for _ in range(2):
        now, now_deleted, problems = state_of(library)
        assert now_deleted.keys() == {*deleted, they_delete.id, we_delete.id, "made-and-deleted"}
        assert now.keys() >= skills.keys() - {it.id for it in in_book}
        assert [now[it.id].text for it in in_book if it.id in now] == ["Their words."]
        assert not problems
        migrate(library)
