import shlex
import sys

import pytest

from pytest_skillforge.library.display import describe_skill
from skillforge_runtime import SkillHook
from skillforge_runtime.skills.skill import Proof
from support import synth, write_files
from support.skills import BASKET, invoke, records, replace_in, skill_for

KEYS = {"id", "kind", "entity", "text", "origin", "model", "verified", "freshness"}
TASK = "The order is marked as shipped although buying the carrier label failed"


def ids(library, *arguments, **options):
    return [record["id"] for record in records(invoke(library, *arguments, "--json", **options))]


def test_skills_lists_freshness_and_present_names(library, saved):
    write_files(library.root, {"shop/cart.py": BASKET.replace("Basket", "Cart")})
    listed = records(invoke(library, "skills", "--json"))
    assert all(record.keys() >= KEYS for record in listed)
    assert [(record["entity"], record["freshness"]) for record in listed] == [
        ("shop/cart.py::Cart.add", "fresh"),
        ("shop/cart.py::total", "stale"),
        ("shop/post.py::ship", "fresh"),
    ]
    text = invoke(library, "skills").stdout
    assert "(local, measured, stale)\n    Money is whole cents" in text
    assert "learned by gpt-5-mini" in text


def test_every_model_is_shown_unless_the_flag_names_one(library, saved):
    for command in (["skills"], ["search", TASK]):
        assert saved[2].id in ids(library, *command, env={"SKILLFORGE_MODEL": "other"})
        assert saved[2].id in ids(library, *command, "--model", "openai/gpt-5-mini-2025-08-07")
        assert saved[2].id not in ids(library, *command, "--model", "other")


def test_skills_of_a_folder_file_or_entity(library, saved, monkeypatch):
    assert len(ids(library, "skills", "shop")) == 3
    assert ids(library, "skills", "shop/cart.py::Basket") == [saved[0].id]
    assert ids(library, "skills", "shop/car") == []
    monkeypatch.chdir(library.root / "shop")
    assert ids(library, "skills", "post.py") == [saved[2].id]


def test_search(library, saved):
    assert ids(library, "search", "-", input=TASK) == [saved[2].id]
    assert records(invoke(library, "search", "--json", TASK))[0].keys() >= KEYS
    assert ids(library, "search", f"--force: {TASK}") == [saved[2].id]
    nothing = invoke(library, "search", 'NOT "quantum foo::bar[1]')
    assert (nothing.stdout, "No skill is relevant" in nothing.stderr) == ("", True)


def test_looking_at_an_empty_repository_creates_nothing_but_the_map_for_a_search(library):
    assert "No skills yet" in invoke(library, "skills").stderr
    assert not library.store.folder.exists()
    assert "No skills yet" in invoke(library, "search", "quantum").stderr
    assert "shop/post.py::ship" in invoke(library, "search", TASK).stdout
    assert {it.name for it in library.store.folder.iterdir()} == {"map"}


def test_a_mistake_goes_to_stderr_and_the_rest_is_listed(library, saved, cart_file):
    replace_in(cart_file, "kind = 'local'", "kind = oops")
    result = synth(library.root, "skills", "--json")
    assert len(records(result)) == 2
    assert "cart.py.toml, line 6" in result.stderr
    assert "line 6" in invoke(library, "skills", "--pin", saved[1].id, exit_code=1).stderr


def test_disabling_and_enabling_reach_the_hook(library, saved):
    def shown():
        return saved[1].text in SkillHook(library.root).on_file("shop/cart.py", lines=(1, 3))

    invoke(library, "skills", "--disable", saved[1].id[:8])
    library.save(saved)
    assert not shown()
    invoke(library, "skills", "--enable", saved[1].id)
    assert shown()


def test_a_pin_holds_until_it_is_taken_out(library, saved):
    reworded = saved[0]._replace(text="Reworded.")
    invoke(library, "skills", "--pin", saved[0].id)
    assert library.save([reworded]) == []
    invoke(library, "skills", "--unpin", saved[0].id)
    assert library.save([reworded]) == [reworded]


def test_pinning_ties_a_stale_skill_to_the_present_code(library, saved):
    write_files(library.root, {"shop/post.py": "def ship(order):\n    queue.put(order.id)\n"})
    invoke(library, "skills", "--pin", saved[2].id)
    assert records(invoke(library, "skills", "--json"))[2]["freshness"] == "fresh"


def test_a_proof_does_not_pass_to_rewritten_code(library, saved):
    library.save([saved[2]._replace(proof=Proof(1, 1, 0))])
    write_files(library.root, {"shop/post.py": "def ship(order):\n    queue.put(order.id)\n"})
    invoke(library, "skills", "--pin", saved[2].id)
    assert not records(invoke(library, "skills", "--json"))[2]["verified"]


def test_the_check_names_stale_skills_that_refresh_would_leave(library, saved):
    invoke(library, "skills", "--pin", saved[2].id)
    write_files(library.root, {"shop/post.py": "def ship(order):\n    queue.put(order.id)\n"})
    assert saved[2].id in invoke(library, "status", "--check", exit_code=1).stderr


def test_the_check_finds_a_secret_typed_into_a_file(library, saved, cart_file):
    block = "[[skill]]\nentity = 'shop/cart.py'\ntext = 'Use sk-" + "dummy0" * 5 + "'\n"
    cart_file.write_text(f"{cart_file.read_text()}\n{block}")
    assert "hold a secret" in invoke(library, "status", "--check", exit_code=1).stderr


def test_a_deleted_skill_is_not_made_again(library, saved):
    invoke(library, "skills", "--delete", saved[0].id, "--delete", saved[2].id)
    assert library.save(saved) == []
    assert library.skills() == [saved[1]]
    assert "was deleted" in invoke(library, "skills", "--enable", saved[0].id, exit_code=1).stderr


def test_editing_by_flag_and_in_an_editor(library, saved):
    invoke(library, "skills", "--edit", saved[0].id, "--text", "By flag.")
    script = "import sys; open(sys.argv[1], 'a').write('And more.')"
    editor = shlex.join([sys.executable, "-c", script])
    invoke(library, "skills", "--edit", saved[0].id, env={"VISUAL": editor})
    library.save(saved, retire=[saved[0].id])
    assert library.skills()[0].text == "By flag.\nAnd more."


@pytest.mark.parametrize("text", [" ", "x" * 5000, "Use sk-" + "dummy0" * 5])
def test_an_unfit_text_is_refused(library, saved, text):
    invoke(library, "skills", "--edit", saved[0].id, "--text", text, exit_code=1)
    assert library.skills() == saved


def test_one_wrong_id_changes_nothing(library, saved):
    result = invoke(library, "skills", "--delete", saved[0].id, "--delete", "nope", exit_code=1)
    assert "No skill has the id 'nope'" in result.stderr
    assert library.skills() == saved
    library.save([skill_for(library, saved[0].entity, "Another.", key="2")])
    assert "Several" in invoke(library, "skills", "--pin", saved[0].id[:6], exit_code=1).stderr


def test_a_description_gives_the_evidence(library, saved, cart_file):
    text = describe_skill(library, saved[1]._replace(proof=Proof(2, 2, 0), issues=("shop-1",)))
    for part in (saved[1].text, "2 of 2 times with it, 0 of 2 without", "shop-1", str(cart_file)):
        assert part in text
