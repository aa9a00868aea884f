"""A library that is committed, cloned, merged and moved, with real git."""

import shutil

import pytest

from pytest_skillforge.base.store import Store
from pytest_skillforge.library.curation import curate, rewrite
from pytest_skillforge.library.freshness import with_freshness
from pytest_skillforge.library.library import SkillLibrary
from skillforge_runtime import SkillHook
from skillforge_runtime.hook.parse_cache import ParseCache
from skillforge_runtime.search.index import search_skills
from skillforge_runtime.skills import files
from support import git, write_files
from support.skills import BASKET, replace_in, skill_for, three_skills

CART, POST = "shop/cart.py", "shop/post.py"


def commit(library):
    git(library.root, "add", "-A")
    git(library.root, "commit", "-qm", "work")


def clone_of(library):
    root = library.root.with_name("clone")
    git(library.root, "clone", "-q", "--depth=1", library.root.as_uri(), str(root))
    return SkillLibrary(Store.of(root), root)


def run(library, at):
    library.follow_moves()
    library.save(it._replace(commit=at, terms=f"| {at}") for it in three_skills(library))


@pytest.fixture
def committed(library):
    git(library.root, "init", "-qb", "main")
    run(library, "first")
    commit(library)


def test_branches_that_touch_different_files_merge_cleanly(library, committed):
    for branch, path, old, new in [("a", CART, "// 100", "// 10"), ("b", POST, "shipped", "sent")]:
        git(library.root, "checkout", "-qb", branch, "main")
        replace_in(library.root / path, old, new)
        run(library, branch)
        library.save([skill_for(library, path, f"From {branch}.")])
        assert all(path in it for it in git(library.root, "diff", "--name-only").split())
        commit(library)
    git(library.root, "merge", "-q", "--no-edit", "a")
    for merged in (library, clone_of(library)):
        run(merged, "later")
        assert git(merged.root, "status", "--porcelain") == ""
        assert len(merged.skills()) == 5


def test_a_folder_deleted_by_hand_stays_deleted_in_a_shallow_clone(library, committed):
    shutil.rmtree(library.folder / "shop")
    commit(library)
    run(clone := clone_of(library), "later")
    assert clone.skills() == []


def test_the_commit_and_symptom_words_stay_on_the_machine_that_made_the_skill(library, committed):
    skill = skill_for(library, POST, "Labels cost money.", commit="abc", terms="| parcel vanishes")
    library.save([skill])
    commit(library)
    assert search_skills(library.root, "parcel vanishes")[0].skill.commit == "abc"
    assert skill._replace(commit=None, terms="") in clone_of(library).skills()


@pytest.mark.parametrize("is_clone", [False, True])
def test_one_edit_opens_one_skill_file_and_builds_no_index(
    library, committed, monkeypatch, is_clone
):
    first, second, _ = library.skills()
    library = clone_of(library) if is_clone else SkillLibrary(library.store, library.root)
    parse, parsed = files._parse, set()
    monkeypatch.setattr(files, "_parse", lambda path, text: parsed.add(path) or parse(path, text))
    curate(library, [("pin", first.id[:8])])
    rewrite(library, first.id, "Mine.")
    library.save([second._replace(text="Reworded.")])
    assert parsed == {str(library.folder / f"{CART}.toml")}
    assert not (library.store.folder / "index").exists()


@pytest.mark.parametrize("new", ["store/cart.py", "far/away/trolley.py"])
@pytest.mark.parametrize("with_git", [False, True])
def test_a_file_that_moves_whole_keeps_its_skills_and_deletions(library, committed, new, with_git):
    common = "def main():\n    pass\n"  # found in two places, so only its neighbours can tell
    many = "".join(f"def f{n}(x):\n    return x + {n}\n" for n in range(12))
    source = (library.root / CART).read_text() + common + many
    write_files(library.root, {CART: source, "other/tool.py": common})
    names = ["", "::main", *(f"::f{n}" for n in range(12))]
    extra = [skill_for(library, CART + name, f"On {name or 'the file'}.") for name in names]
    related = (library.skills()[0].entity.lineage[1],)
    link = skill_for(library, POST, f"See `Basket` ({CART}).", related=related)
    library.save([*extra, link])
    replace_in(file := library.folder / f"{CART}.toml", block_of(file, extra.pop().id), "")
    commit(library)
    (library.root / new).parent.mkdir(parents=True)
    git(library.root, "mv", CART, new) if with_git else (library.root / CART).rename(
        library.root / new
    )

    for skill in extra:
        start = (
            source.find(f"def {skill.entity.name}(") if skill.entity.name else source.find("\n\n")
        )
        line = source.count("\n", 0, start + 1) + 1
        assert skill.text in SkillHook(library.root).on_file(new, lines=(line, line))
    assert {it.freshness for it in with_freshness(library.skills(), library.root)} == {"fresh"}

    before = {skill.id for skill in library.skills()}
    library.follow_moves()
    commit(library)
    clone = clone_of(library)
    assert {it.id for it in clone.skills()} == before
    assert {it.entity.path for it in clone.skills()} == {new, POST}
    assert f"See `Basket` ({new})." in [it.text for it in clone.skills()]
    assert CART not in git(clone.root, "ls-files")
    assert clone.save([skill_for(clone, f"{new}::f11", "Measured anew.")]) == []


def block_of(file, id):
    return next(it.text for it in files.load_skill_file(str(file)).blocks if it.skill.id == id)


def test_a_renamed_file_keeps_a_skill_that_is_about_the_whole_of_it(library):
    library.save([skill_for(library, CART, "On the file.")])
    (library.root / CART).rename(library.root / "shop/trolley.py")
    assert "On the file." in SkillHook(library.root).on_file("shop/trolley.py")


def test_a_measured_skill_is_stale_once_the_code_that_it_names_is_gone(library, saved):
    def freshness():
        cache = ParseCache(str(library.root), str(library.store.folder))
        verdict, _ = cache.check(next(it for it in library.skills() if it.id == skill.id))
        cache.save()
        return verdict

    named = {"related": (saved[1].entity,), "evidence": "failure"}
    (skill,) = library.save([skill_for(library, POST, "Text.", **named)])
    assert freshness() == "fresh"
    write_files(library.root, {CART: BASKET})
    assert freshness() == "stale"
    curate(library, [("pin", skill.id)])
    assert freshness() == "fresh"
