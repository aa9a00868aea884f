"""The view of a mistake that the distiller pays for."""

from pytest_skillforge.repo import Checkout, Overlay
from pytest_skillforge.stages.distill.comparison import compare
from skillforge_runtime.base import EntityId

PADDING = "".join(f"    field_{number} = {number}\n" for number in range(15))
TRUE = f"class Till:\n    limit = 10\n{PADDING}\n    def total(self):\n        return 1\n"
WRONG = TRUE.replace("limit = 10", "limit = 99").replace("return 1", "return 2")


def test_a_change_is_shown_once_in_the_innermost_entity(tmp_path):
    (tmp_path / "till.py").write_text(TRUE)
    true = Checkout(tmp_path)
    mistaken = Overlay(true, {"till.py": WRONG.encode()})
    method = EntityId("till.py::Till.total")
    for whole in map(EntityId, ("till.py", "till.py::Till")):
        assert "return 2" in compare(true, mistaken, whole, [whole])
        views = [compare(true, mistaken, it, [whole, method]) for it in (whole, method)]
        assert ["limit = 99" in it for it in views] == [True, False]
        assert ["return 2" in it for it in views] == [False, True]
