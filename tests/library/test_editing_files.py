import shutil

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.base.store import Store
from pytest_skillforge.library.library import SkillLibrary
from skillforge_runtime import SkillHook
from skillforge_runtime.skills.files import read_skills
from skillforge_runtime.skills.skill import Proof
from support.skills import replace_in, skill_for

TEXT = "Items stay sorted by name."


def run_again(library, skills):
    """Later runs, in a fresh clone: they reword every skill, retire them, and offer them again."""
    clone = library.root.with_name("clone")
    shutil.copytree(library.folder, clone / ".skillforge/skills")
    later = SkillLibrary(Store.of(clone), clone)
    reworded = [skill._replace(text="Reworded.") for skill in skills]
    later.save(reworded)
    later.save([], retire=[skill.id for skill in skills])
    later.save(reworded)
    return later.skills()


def line_of(path, text):
    return path.read_text().partition(text)[0].count("\n") + 1


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        (TEXT, "My own words.", {"text": "My own words.", "edited": True}),
        ("kind = 'local'", "kind = 'global'", {"kind": "global", "edited": True}),
        ("text =", "pinned = true\ntext =", {"pinned": True}),
        ("text =", "disabled = true\ntext =", {"disabled": True}),
    ],
)
def test_no_run_undoes_an_edit(library, saved, cart_file, old, new, change):
    replace_in(cart_file, old, new)
    first, *others = run_again(library, saved)
    assert first == saved[0]._replace(**change)
    assert [skill.text for skill in others] == ["Reworded."] * 2


def test_a_deleted_block_stays_deleted_until_it_is_put_back(library, saved, cart_file):
    whole = cart_file.read_text()
    cart_file.write_text(whole[: whole.rindex("[[skill]]")])
    assert [skill.id for skill in run_again(library, saved)] == [saved[0].id, saved[2].id]
    assert library.save([saved[1]._replace(id="another-id")]) == []
    cart_file.write_text(whole)
    assert len(library.save([saved[1]._replace(text="Reworded.")])) == 1


def test_a_deleted_file_stays_deleted_but_new_skills_may_come(library, saved, cart_file):
    cart_file.unlink()
    assert [skill.id for skill in run_again(library, saved)] == [saved[2].id]
    assert len(library.save([skill_for(library, saved[0].entity, "News.", model="other")])) == 1


def test_deleting_the_whole_folder_starts_afresh(library, saved):
    shutil.rmtree(library.folder)
    assert library.save(saved) == saved


def test_a_conflict_in_the_register_keeps_both_sides(library, saved, cart_file):
    cart_file.unlink()
    register = library.folder / ".written/shop/cart.py.txt"
    replace_in(register, saved[0].id, f"<<<<<<< HEAD\n{saved[0].id}")
    replace_in(register, saved[1].id, f"=======\n{saved[1].id}")
    register.write_text(f"{register.read_text()}>>>>>>> theirs\n")
    assert library.save(saved) == []


def test_an_edited_text_is_no_longer_verified(library, saved, cart_file):
    library.save([saved[0]._replace(proof=Proof(1, 1, 0))])
    assert library.skills()[0].verified
    replace_in(cart_file, TEXT, "Something else.")
    assert not library.skills()[0].verified


def test_comments_survive_updates(library, saved, cart_file):
    replace_in(cart_file, "[[skill]]", "# about the file\n\n# above\n[[skill]]")
    replace_in(cart_file, "kind = 'local'", 'kind   =   "local"  # beside')
    update = saved[0]._replace(text="New\nwords.", proof=Proof(1, 1, 0), related=("shop/post.py",))
    first = skill_for(library, "shop/cart.py", "Sorted before the others.")
    library.save([update, first])
    text = cart_file.read_text()
    assert text.index("# about the file") < text.index(first.id)
    assert f"# above\n[[skill]]\nid = '{update.id}'" in text
    assert 'kind   =   "local"  # beside' in text
    assert library.skills() == [first, update, *saved[1:]]


def test_a_skill_can_be_written_by_hand(library, saved, cart_file):
    with cart_file.open("a") as file:
        file.write('[[skill]]\nentity = "shop/cart.py::Basket"\ntext = """Like\n[[skill]]\n# it"""')
    own = library.skills()[0]
    assert (own.text, own.model, own.edited) == ("Like\n[[skill]]\n# it", None, True)
    library.follow_moves()
    assert library.skills()[0].id == own.id
    assert library.skills()[0].fingerprint
    assert own.origin == library.skills()[0].origin == "person"
    assert "Basket (person)" in SkillHook(library.root).on_file("shop/cart.py", lines=(9, 9))


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "  \n").rstrip().encode(),
    ],
)
def test_files_read_the_same_however_an_editor_saved_them(library, saved, cart_file, resave):
    (library.folder / "shop/post.py.toml").unlink()
    for path in (cart_file, library.folder / ".written/shop/post.py.txt"):
        path.write_bytes(resave(path.read_text()))
    before = cart_file.read_bytes()
    assert read_skills(library.folder) == (saved[:2], [])
    assert library.save(saved) == []
    assert cart_file.read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kind = 'local'", "kind = local", "not valid TOML"),
        ("kind = 'local'", "kind = 'lokal'", "'local' or 'global'"),
        ("kind = 'local'", "disabeld = true", "is it 'disabled'?"),
        ("kind = 'local'", "pinned = 'yes'", "true or false"),
        ("kind = 'local'", "proof = { pairs = 'two' }", "proof should be"),
        ("entity = 'shop/cart.py::Basket.add'", "entity = '../../a.py'", "entity should be"),
        (f"text = '''\n{TEXT}\n'''", f"text = '''\n{TEXT}", "not valid TOML"),
        (f"text = '''\n{TEXT}\n'''", "text = ''", "has no text"),
        ("[[skill]]", "[skill]", "starts with a line [[skill]]"),
        (TEXT, "<<<<<<< HEAD\nMine.\n=======\nTheirs.\n>>>>>>> main", "merge conflict"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_spares_the_rest(
    library, saved, cart_file, old, new, message
):
    line = line_of(cart_file, old)
    replace_in(cart_file, old, new)
    skills, (problem,) = read_skills(library.folder)
    assert skills == saved[1:]
    assert str(problem).startswith(f"{cart_file}, line {line}: ")
    assert message in problem.message


def test_a_copied_block_is_named(library, saved, cart_file):
    replace_in(cart_file, saved[1].id, saved[0].id)
    assert "another skill has the id" in library.problems()[0].message


def test_paid_skills_wait_for_a_broken_file_and_are_not_lost(library, saved, cart_file):
    replace_in(cart_file, "kind = 'local'", "kind = oops")
    broken = cart_file.read_text()
    paid = skill_for(library, saved[1].entity, "Bought dearly.", model="gpt-5-mini")
    elsewhere = saved[2]._replace(text="Updated.")
    assert library.save([paid, elsewhere], retire=[saved[1].id]) == [elsewhere]
    assert cart_file.read_text() == broken
    replace_in(cart_file, "kind = oops", "kind = 'local'")
    assert SkillLibrary(library.store, library.root).save([]) == [paid]
    assert library.skills() == [saved[0], paid, elsewhere]


@pytest.mark.parametrize("name", ["shop/cart.py.toml", ".written/shop/cart.py.txt"])
def test_a_newer_format_is_refused_and_left_alone(library, saved, name):
    replace_in(library.folder / name, "format = 2", "format = 3")
    before = (library.folder / name).read_text()
    with pytest.raises(SkillForgeError, match="has format 3; this SkillForge reads up to 2"):
        library.save([], retire=[saved[0].id])
    assert (library.folder / name).read_text() == before


def test_a_text_that_a_person_replaced_does_not_return_under_another_id(library, saved, cart_file):
    replace_in(cart_file, TEXT, "My own words.")
    library.save(saved)
    assert library.save([saved[0]._replace(id="another")]) == []


@pytest.mark.parametrize("header", ["[skill]", "[[skills]]", "[[skill]"])
def test_a_mistyped_header_spares_the_block_above(library, saved, cart_file, header):
    cart_file.write_text(f"{cart_file.read_text()}\n{header}\ntext = 'Mine.'\n")
    skills, (problem,) = read_skills(library.folder)
    assert skills == saved
    assert problem.line == cart_file.read_text().count("\n") - 1
