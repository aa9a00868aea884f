import pytest

from pytest_skillforge.repo.snapshot import take_snapshot
from pytest_skillforge.stages.distill.texts import problem_with
from skillforge_runtime.base import EntityId
from support import write_files

SOURCE = """
def price(items):
    if not items:
        return 0
    n = len(items)
    n += 1
    return round(
        n * 2,
    )
"""


@pytest.mark.parametrize(
    ("lesson", "refused"),
    [
        ("Write `n = len(items); n += 1`.", True),
        ("Start with\nif not items:\n    return 0", True),
        ("Count one more (`n += 1`), and return 0 for no items.", False),
    ],
)
def test_short_lines_count_as_quoted_where_they_follow_each_other(tmp_path, lesson, refused):
    with take_snapshot(write_files(tmp_path, {"app.py": SOURCE})) as snapshot:
        assert bool(problem_with(snapshot, "local", EntityId("app.py::price"), lesson)) is refused
