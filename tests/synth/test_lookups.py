"""What a rewrite prompt tells of the rest of the repository, and what counts as a mistake."""

from types import SimpleNamespace

import pytest

from pytest_skillforge.languages.protocol import Project
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.languages.units import LineEdit
from pytest_skillforge.repo import Checkout, source_in
from pytest_skillforge.runners.verdict import Failure
from pytest_skillforge.stages.synth.context_levels import ALL_UNITS, exercise_on
from pytest_skillforge.stages.synth.prompt import Exercise, rewrite_messages
from pytest_skillforge.stages.synth.records import Selection
from pytest_skillforge.stages.synth.wording import beyond_wording
from skillforge_runtime.base import EntityId, TestId
from support import write_files

FILES = {
    "app/__init__.py": "",
    "app/base.py": '''
LIMIT = 3
UNRELATED = 4

class Page:
    def __init__(self, site):
        self.site = site

    def title(self, short=False):
        """The heading."""
        return "hidden heading"

    def note_change(self, key): ...
    def note_visit(self, key): ...
    def far_away(self): ...

class Site:
    def url_for(self, page):
        return self.options.base_url + page["slug"]

class Feed:
    def url_for(self, entry): ...
''',
    "app/post.py": """
from app.base import LIMIT, Page

class Post(Page):
    def link(self, meta):
        if len(meta) > LIMIT:
            raise ValueError("too many " "keys here")
        self.note_change(meta["slug"])
        self.only_here = meta["unheard"]
        return self.title(), self.site.url_for(self), self.site.options.base_url
""",
}
LINK = EntityId("app/post.py::Post.link")


@pytest.fixture
def project(tmp_path):
    return Project(Checkout(write_files(tmp_path, FILES)), list(FILES))


def unit(project, entity):
    return language_for(entity.path).unit(source_in(project.tree, entity.path), entity, range(99))


def looked_up(project, *masked):
    units = [unit(project, EntityId(it)) for it in masked]
    outlines, names = language_for(LINK.path).look_up([unit(project, LINK)], units, project)
    return "\n".join(outlines.values()), names


def test_inherited_and_imported_declarations_are_shown_and_no_others(project):
    text, _ = looked_up(project)
    assert "    def title(self, short=False):  # The heading." in text
    assert "LIMIT = 3" in text
    assert "class Site:\n    def url_for(self, page):" in text
    assert not [it for it in ("Feed", "UNRELATED", "far_away", "hidden heading") if it in text]


def test_a_later_lookup_does_not_search_the_project_again(project, monkeypatch):
    first, read, opened = looked_up(project), Checkout.read, []
    monkeypatch.setattr(Checkout, "read", lambda it, path: opened.append(path) or read(it, path))
    assert looked_up(project) == first
    assert set(opened) < set(FILES)


def test_a_call_made_for_its_effect_stands_beside_another(project):
    text, _ = looked_up(project)
    assert "note_change" in text
    assert "note_visit" in text


def test_undeclared_names_are_shown_only_where_visible_code_uses_them(project):
    assert looked_up(project)[1] == ["['slug']", "options.base_url"]
    text, names = looked_up(project, "app/base.py::Site.url_for", "app/base.py::Page.__init__")
    assert names == []
    assert "self.site" not in text
    assert "only_here" not in text


@pytest.mark.parametrize(
    ("exception", "message", "is_mistake"),
    [
        ("AssertionError", "Regex 'too many keys' did not match 'overfull'", False),
        ("Failed", "DID NOT RAISE: too many keys", True),
        ("AssertionError", "assert 1 == 2", True),
    ],
)
def test_another_wording_of_a_message_is_no_mistake(project, exception, message, is_mistake):
    gap = unit(project, LINK)
    edits = {gap: [LineEdit(*gap.hidden, ('raise ValueError("overfull")',))]}
    failure = Failure(TestId("t.py::test"), exception, message, ())
    found = beyond_wording(edits, [failure], lambda _: 'raises(ValueError, match="too many keys")')
    assert found == [failure] * is_mistake


@pytest.mark.parametrize(
    ("line", "count", "is_written"),
    [("app.add({})", 8, False), ("app.add({})", 7, True), ("if app.has({}): app.drop()", 8, True)],
)
def test_a_long_list_of_registrations_is_not_asked_for(tmp_path, line, count, is_written):
    body = "".join(f"    {line.format(number)}\n" for number in range(count))
    files = {"ext.py": f"def setup(app):\n{body}def other(n):\n    return n"}
    project = Project(Checkout(write_files(tmp_path, files)), list(files))
    units = [unit(project, EntityId(f"ext.py::{name}")) for name in ("setup", "other")]
    exercise = exercise_on(ALL_UNITS, units, Selection((), "", {}, by_model=False))
    assert exercise.gaps == (units if is_written else units[1:])


def test_a_block_is_shown_the_distant_use_of_a_variable_that_it_sets(tmp_path):
    filler = "".join(f"    step({number})\n" for number in range(20))
    body = f"    head, body = split(text)\n    unused = 1\n{filler}    return join(body)\n"
    files = {"page.py": f"def parse(text):\n    check(text)\n{body}"}
    project = Project(Checkout(write_files(tmp_path, files)), list(files))
    file = source_in(project.tree, "page.py")
    block = language_for("page.py").block(file, EntityId("page.py::parse"), (3, 4))
    [prompt] = rewrite_messages(SimpleNamespace(project=project), Exercise([block], [], "", {}))
    assert "return join(body)" in prompt.content
    assert not any(it in prompt.content for it in ("step(19)", "unused", "head"))
