"""A repository of two modules with one bug, for an agent to repair."""

from pytest_skillforge.stages.repair.records import RepairTask
from skillforge_runtime.base.ids import EntityId, TestId
from skillforge_runtime.hook.in_memory import InMemoryHook
from skillforge_runtime.search.index import SkillIndex
from skillforge_runtime.skills.skill import Skill
from skillforge_runtime.syntax.sources import SourceFile

MARKER = "only-in-the-original"
MONEY = f"""\
def cents(amount):
    return round(amount * 100)  # {MARKER}


class Till:
    def total(self, amounts):
        return sum(map(cents, amounts))
""".encode()
BROKEN = MONEY.replace(f"round(amount * 100)  # {MARKER}".encode(), b"int(amount * 100)")
FILES = {
    "pyproject.toml": """
        [tool.pytest.ini_options]
        pythonpath = ["."]
        addopts = "--disable-plugin-autoload"
    """,
    "till/__init__.py": "",
    "till/money.py": MONEY,
    "tests/test_money.py": """
        from till.money import Till, cents

        def test_rounds():
            assert cents(0.29) == 29

        def test_total():
            assert Till().total([1, 2]) == 300
    """,
}
TASK = RepairTask(
    id="till-1",
    statement="A price of 0.29 comes to 28 cents.",
    start={"till/money.py": BROKEN},
    fail_to_pass=(TestId("tests/test_money.py::test_rounds"),),
    pass_to_pass=(TestId("tests/test_money.py::test_total"),),
    seconds=0.1,
)
CENTS = EntityId("till/money.py::cents")
LOOK = "sed -n 1,2p till/money.py"


def edit(old, new):
    """A command that works with any `sed`."""
    return f"sed 's/{old}/{new}/' till/money.py > edited && mv edited till/money.py"


FIX = edit("int(", "round(")


def hook_for(tree):
    """With a global skill `playbook` that fits the task, and a local skill `pitfall`."""
    known = {"entity": CENTS, "origin": "learned", "model": "scripted"}
    known["fingerprint"] = SourceFile(CENTS.path, MONEY).fingerprint(CENTS.name)
    skills = [
        Skill("playbook", "global", text="A price comes to cents in one place.", **known),
        Skill("pitfall", "local", text="Truncating a float loses a penny.", **known),
    ]
    return InMemoryHook(tree, SkillIndex.of(skills), model="scripted")
