import json

import pytest

from skillforge_runtime import SkillHook
from support import write_files
from support.skills import invoke, records, skill_for

KNOWLEDGE = {
    "api_path": "shop/cart.py::Basket::add",
    "purpose": "Keeps the basket in order.",
    "playbook": "When receipts list items out of order:\n1. look at the sort key.",
    "related_apis": [{"api_path": "shop/cart.py::total", "reason": "sums the items - in cents"}],
}
POINTS = [
    {"api_path": "shop/cart.py::total", "experience_or_reflection": "Round down.", "issue": "A\nB"},
    {"api_path": "shop/post.py", "experience_or_reflection": "Café labels cost €1.", "issue": ""},
]
LINES = [
    {"repo_id": "shop", "kind": "env_knowledge", "items": [KNOWLEDGE]},
    {"repo_id": "shop", "kind": "keypoints", "items": POINTS},
]
JSONL = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in LINES)


def import_(library, content, **options):
    path = library.root.parent / "skills.jsonl"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return invoke(library, "import", path, "--model", "deepseek-v3.2", **options)


@pytest.mark.parametrize(
    "content",
    [
        JSONL,
        JSONL.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        JSONL.encode("utf-16"),
        JSONL.encode("cp1252"),
        json.dumps(LINES, indent=2),
        JSONL.replace('"shop/', '"/testbed/shop/').replace("Basket::add", "Basket.add"),
        JSONL * 2,
    ],
    ids=["plain", "windows", "utf-16", "cp1252", "list", "other-paths", "twice"],
)
def test_export_gives_back_what_was_imported(library, content):
    import_(library, content)
    assert records(invoke(library, "export", "research")) == LINES


def test_imported_skills_serve_their_author(library):
    import_(library, JSONL)
    for model, served in (("DeepSeek-V3.2", True), ("gpt-5-mini", False)):
        shown = SkillHook(library.root, model=model).on_file("shop/cart.py", lines=(1, 2))
        assert ("Round down." in shown) is served


def test_every_item_without_an_entity_is_reported(library):
    absent = ["shop/gone.py", "shop/cart.py::Basket::gone", "../outside.py", "shop"]
    write_files(library.root.parent, {"outside.py": "x = 1"})
    items = [POINTS[0] | {"api_path": path} for path in absent] + POINTS
    result = import_(library, json.dumps(LINES[1] | {"items": items}))
    assert all(f"line 1: no such entity: {path}\n" in result.stdout for path in absent)
    assert len(library.skills()) == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"repo_id": "shop", "kind": "keypo', "line 2: not valid JSON"),
        ('{"kind": "notes", "items": []}', "line 2: kind:"),
        ('{"kind": "keypoints", "items": [{"api_path": "a.py"}]}', "line 2, item 1: experience"),
        ("42", "line 2: should be a JSON object"),
    ],
)
def test_a_bad_line_is_named_and_the_others_are_imported(library, line, message):
    result = import_(library, JSONL.replace("\n", f"\n{line}\n", 1), exit_code=1)
    assert message in result.stderr
    assert len(library.skills()) == 3


def test_importing_again_undoes_nothing(library):
    import_(library, JSONL)
    first, second, _ = library.skills()
    invoke(library, "skills", "--delete", first.id, "--edit", second.id, "--text", "Mine.")
    before = library.skills()
    import_(library, JSONL)
    assert library.skills() == before


def test_import_needs_an_author_a_file_and_items(library):
    assert "--model" in invoke(library, "import", "a.jsonl", exit_code=1).stderr
    assert (
        "Cannot read" in invoke(library, "import", "no.jsonl", "--model", "m", exit_code=1).stderr
    )
    assert "No items" in import_(library, "", exit_code=1).stderr


def exported(library, *arguments):
    invoke(library, "export", "agent-skills", *arguments)
    folder = library.root / ".agents/skills/skillforge-notes"
    return folder, "".join(path.read_text() for path in folder.rglob("*.md"))


def many(library):
    return [skill_for(library, "shop/post.py", f"Note {n}.", key=str(n)) for n in range(300)]


@pytest.mark.parametrize("large", [False, True])
def test_agent_skills_pass_the_validator(library, saved, large):
    skills_ref = pytest.importorskip("skills_ref")
    write_files(library.root, {'odd --- "name": #1/a.py': "x = 1"})
    library.save([skill_for(library, 'odd --- "name": #1/a.py', "---\nname: other\n---")])
    library.save(many(library) * large)
    folder, text = exported(library)
    assert skills_ref.validate(folder) == []
    assert len((folder / "SKILL.md").read_text().splitlines()) < 500
    assert saved[0].text in text


def test_agent_skills_hold_only_what_the_model_may_see(library, saved):
    invoke(library, "skills", "--disable", saved[0].id)
    assert [it.text in exported(library)[1] for it in saved] == [False, True, False]
    write_files(library.root, {"shop/cart.py": ""})
    text = exported(library, "--model", "gpt-5-mini")[1]
    assert [it.text in text for it in saved] == [False, False, True]


def test_exporting_again_replaces_its_own_files_only(library, saved):
    notes = library.save(many(library))
    folder, _ = exported(library)
    write_files(folder, {"mine.md": "Mine."})
    library.save([], retire=[skill.id for skill in notes])
    exported(library)
    assert sorted(path.name for path in folder.iterdir()) == ["SKILL.md", "mine.md"]
    write_files(folder, {"SKILL.md": "Mine too."})
    assert "did not write it" in invoke(library, "export", "agent-skills", exit_code=1).stderr
    assert (folder / "SKILL.md").read_text() == "Mine too."


def test_measured_skills_do_not_come_back_as_learned_ones(library, tmp_path):
    related = ("shop/post.py::ship",)
    library.save(
        [skill_for(library, "shop/cart.py::total", "Sums.", kind="global", related=related)]
    )
    exported = tmp_path / "skills.jsonl"
    assert "measured" in invoke(library, "export", "research", "-o", str(exported)).stderr
    invoke(library, "import", str(exported), "--model", "other")
    assert [skill.origin for skill in library.skills()] == ["measured"]
