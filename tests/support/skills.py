"""A small repository with skills, for tests of the library and the report."""

import json
import os
import subprocess
import sys

from click.testing import CliRunner

from pytest_skillforge.base.store import Store
from pytest_skillforge.cli import main
from pytest_skillforge.library.ids import skill_id
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.library.moves import tied_to_checkout
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.skills.skill import Skill
from support import clean_environment, write_files

TOTAL = """\
def total(items, discount=0):
    if not items:
        raise ValueError("empty basket")
    cents = sum(item.price * item.count for item in items)
    cents -= cents * discount // 100
    return max(cents, 0)
"""
BASKET = """\
class Basket:
    def __init__(self):
        self.items = []

    def add(self, item):
        if item.count < 1:
            raise ValueError("nothing to add")
        self.items.append(item)
        self.items.sort(key=lambda each: each.name)
"""
SHIP = """\
def ship(order, carrier):
    label = carrier.label(order.address)
    order.state = "shipped"
    return label
"""
FILES = {
    "pyproject.toml": "",
    "shop/__init__.py": "",
    "shop/cart.py": f"{TOTAL}\n\n{BASKET}",
    "shop/post.py": SHIP,
}


def shop_library(root):
    return SkillLibrary(Store.of(write_files(root, FILES)), root)


def skill_for(library, entity, text, *, kind="local", model=None, key="", **fields):
    entity = EntityId(entity)
    origin = "learned" if model else "measured"
    skill = Skill(skill_id(kind, entity, origin, model, key), kind, entity, text, origin, model)
    return tied_to_checkout(library.root, skill._replace(**fields))


def three_skills(library):
    return [
        skill_for(library, "shop/cart.py::Basket.add", "Items stay sorted by name."),
        skill_for(library, "shop/cart.py::total", "Money is whole cents: discounts round down."),
        skill_for(
            library,
            "shop/post.py::ship",
            "Buy the carrier label before the order is marked as shipped.",
            kind="global",
            model="gpt-5-mini",
        ),
    ]


def replace_in(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def trace_tests(root):
    command = [sys.executable, "-m", "pytest", "-p", "pytest_skillforge.plugin"]
    environment = clean_environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    subprocess.run([*command, "--skillforge-trace"], cwd=root, env=environment, check=True)


def invoke(library, *arguments, exit_code=0, env=None, input=None):
    """A command in this process, which is much quicker than starting one."""
    unset = dict.fromkeys(os.environ.keys() - clean_environment().keys())
    command = [*map(str, arguments), "--repo", str(library.root)]
    result = CliRunner().invoke(
        main, command, env=unset | (env or {}), input=input, catch_exceptions=False
    )
    assert result.exit_code == exit_code, result.output
    return result


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]
