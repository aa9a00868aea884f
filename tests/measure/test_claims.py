"""Quotes and twins, which need no test run."""

import pytest

from pytest_skillforge.languages.probes import quoted
from pytest_skillforge.stages.measure import twins
from pytest_skillforge.stages.measure.claims import twin_claim
from pytest_skillforge.stages.measure.twins import TwinCache, find_twins
from skillforge_runtime.syntax.sources import SourceFile

BODY = """
    total = 0
    for row in rows:
        if row.hidden or not row.cells:
            continue
        widest = max(len(cell.text) for cell in row.cells)
        total += widest + padding
    total -= padding * len([row for row in rows if row.is_last and not row.border])
    if total > limit:
        raise ValueError("too wide")
    return total
"""


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('x = {"a":  1}', '`x = {"a":  1}`'),
        ("Use `--force`", "`` Use `--force` ``"),
        ("a and (\n    b\n)", "`a and ( ...`"),
        ("word " * 30, f"`{'word ' * 18}...`"),
    ],
)
def test_a_quote_is_exact_or_marks_its_cut(text, shown):
    assert quoted(text) == shown


def function(name, body=BODY):
    return f"def {name}(rows, padding, limit):{body}\n"


def sources(files):
    return {f"{name}.py": SourceFile(f"{name}.py", it.encode()) for name, it in files.items()}


def twins_of(**files):
    found = find_twins(sources(files), TwinCache())
    return {entity: twin_claim(entity, others).text for entity, others in found.items()}


def test_a_copy_in_another_file_is_named_on_both_sides():
    assert twins_of(a=function("width"), b=function("size", f"\n    # Another comment.{BODY}")) == {
        "a.py::width": "`size` (b.py) has much the same body, so a fix here may belong there too.",
        "b.py::size": "`width` (a.py) has much the same body, so a fix here may belong there too.",
    }


def test_only_the_function_that_does_not_name_its_copy_is_told():
    assert list(twins_of(a=function("width"), b=function("size", f'\n    "As width."{BODY}'))) == [
        "a.py::width"
    ]


def test_nobody_is_sent_to_a_deprecated_copy():
    old = f'"""This module is deprecated."""\n{function("width")}'
    assert list(twins_of(new=function("width"), old=old)) == ["old.py::width"]


def test_a_copy_may_differ_a_little():
    found = twins_of(a=function("width"), b=function("width", BODY.replace("> limit", ">= limit")))
    assert "has much the same body" in found["a.py::width"]


@pytest.mark.parametrize(
    "files",
    [
        {"a": function("width") + function("size")},
        dict.fromkeys("abcd", function("width")),
        dict.fromkeys("ab", function("width", "\n    return len(rows)\n")),
    ],
    ids=["in sight", "a pattern", "trivial"],
)
def test_other_copies_are_no_news(files):
    assert twins_of(**files) == {}


def test_a_short_exact_copy_is_no_news():
    short = "".join(f"\n    rows.{name}(padding, limit)" for name in "abcdef")
    assert twins_of(a=function("width", short), b=function("width", short)) == {}


def test_far_apart_in_one_file_a_copy_is_news_and_a_sibling_with_other_names_is_not():
    def beside(body):
        return twins_of(a=function("width", BODY * 2) + "\n" * 100 + function("size", body * 2))

    assert len(beside(BODY)) == 2
    assert beside(BODY.replace("total", "height").replace("cell", "part")) == {}


def test_a_later_search_parses_only_what_changed_and_what_it_names(monkeypatch):
    files = {"a": function("width"), "b": function("size"), "c": function("count", "\n    pass")}
    known, read, read_file = TwinCache(), set(), twins._functions_in
    assert len(find_twins(sources(files), known)) == 2
    monkeypatch.setattr(
        twins, "_functions_in", lambda file, *only: read.add(file.path) or read_file(file, *only)
    )
    files["d"] = function("other", "\n    return 1")
    assert (find_twins(sources(files), known, {"d.py::other"}), read) == ({}, {"d.py"})
    files["d"] = function("other")
    found = find_twins(sources(files), known, {"d.py::other"})
    assert found == {"d.py::other": ["a.py::width", "b.py::size"]}
    assert "c.py" not in read
    del files["a"]
    assert find_twins(sources(files), known) == find_twins(sources(files), TwinCache())
