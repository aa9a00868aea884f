"""A small repository with skills, and ways to run the hook on it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from pytest_skillforge.base.store import Store
from pytest_skillforge.library.library import SkillLibrary
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.search.index import refresh_index
from skillforge_runtime.skills.skill import Skill
from skillforge_runtime.syntax.fingerprint import fingerprint_of
from support import clean_environment, write_files

HOOK = Path(sys.executable).with_name("skillforge-hook")

TOTAL = "shop/cart.py::Cart.total"
ADD = "shop/cart.py::Cart.add"
PARSE = "shop/prices.py::parse_price"
TOTAL_LINES = (9, 13)
ROUNDING_TASK = "The cart total is a cent too high when a discount is applied"
PARSING_TASK = "parse_price raises ValueError for a price with a thousands separator"

FILES = {
    "shop/cart.py": """
        class Cart:
            def add(self, item, quantity):
                if quantity < 1:
                    raise ValueError("quantity must be positive")
                self.items.append((item, quantity))
                self.changed = True


            def total(self, discount):
                cents = sum(item.cents * quantity for item, quantity in self.items)
                if discount:
                    cents -= round_half_even(cents * discount.rate)
                return max(cents, 0)
    """,
    "shop/prices.py": """
        def parse_price(text):
            whole, _, fraction = text.replace(",", "").partition(".")
            if len(fraction) > 2:
                raise ValueError(f"too many decimals in {text!r}")
            return int(whole) * 100 + int(fraction.ljust(2, "0"))
    """,
    "shop/plain.py": "def plain():\n    return 1\n",
}


def skill(root, id, entity=TOTAL, text="Discounts round half to even.", **fields):
    """Local and measured, unless its id starts with `global` or it is given a model."""
    entity = EntityId(entity)
    source = (root / entity.path).read_bytes()
    return Skill(
        id=id,
        kind="global" if id.startswith("global") else "local",
        entity=entity,
        text=f"{text} [{id}]",
        origin="learned" if fields.get("model") else "measured",
        fingerprint=fingerprint_of(entity, source),
        **fields,
    )


def save(root, *skills, retire=()):
    SkillLibrary(Store.of(root), root).save(skills, retire=retire)
    refresh_index(root / ".skillforge")  # as a run does at its end


def make_shop(root):
    write_files(root, FILES)
    save(
        root,
        skill(root, "global-total", TOTAL, "Sums the cart in cents and applies the discount."),
        skill(root, "global-parse", PARSE, "Reads a price, dropping each thousands separator."),
        skill(root, "total"),
        skill(root, "add", ADD, "A quantity below one is refused."),
        skill(root, "parse", PARSE, "More than two decimals are refused."),
    )
    return root


def add_wide_file(root, functions=12, skills_each=1, text="A rule.", path="shop/wide.py"):
    """Function `n` is on lines 3n + 1 and 3n + 2."""
    stem = Path(path).stem
    source = "".join(f"def {stem}_{n}(x):\n    return x + {n}\n\n" for n in range(functions))
    write_files(root, {path: source})
    return [
        skill(root, f"{stem}-{n}-{copy}", f"{path}::{stem}_{n}", text)
        for n in range(functions)
        for copy in range(skills_each)
    ]


def ids(text):
    """The skills in a reply, in order."""
    return re.findall(r"\[([\w-]+)\]$", text, re.MULTILINE)


def pointers(text):
    """The entities that a reply points at, in order, each with its line."""
    return {it: int(line) for it, line in re.findall(r"(?m)^- (\S+), line (\d+)", text)}


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def overwrite_unnoticed(path):
    status = path.stat()
    path.write_bytes(b"\xff" * status.st_size)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _logs_for(root, arguments, payload):
    """The log of each store that the hook might choose."""
    sent = "" if isinstance(payload, bytes) else json.dumps(payload)
    paths = map(Path, [root, *re.findall(r'(?<=[ ="])/[^ "\\]*', f"{arguments} {sent}")])
    return {it / ".skillforge/hook.log" for path in paths for it in (path, *path.parents)}


def _warnings_in(logs):
    lines = [line for log in logs if os.path.isfile(log) for line in log.read_text().splitlines()]
    return {line for line in lines if re.search(r'"event": ?"warning"', line)}


def run_hook(root, arguments, payload, *, env=None, launcher=(), complaint=None):
    """The reply of a real `skillforge-hook` process, or None.

    The hook exits 0 even when it crashes, and tells only stderr or its log. So anything on stderr
    and any logged warning fails the test, unless it is expected: `complaint` is a pattern for it.
    """
    logs = _logs_for(root, arguments, payload)
    earlier = _warnings_in(logs)
    environment = clean_environment(**(env or {}))
    environment.pop("CLAUDE_PROJECT_DIR", None)
    result = subprocess.run(
        [*launcher, HOOK, *arguments.split()],
        input=payload if isinstance(payload, bytes) else json.dumps(payload).encode(),
        cwd=root,
        env=environment,
        capture_output=True,
    )
    assert result.returncode == 0, result.stderr
    assert b"Traceback" not in result.stderr
    said = result.stderr.decode() + "\n".join(_warnings_in(logs) - earlier)
    if complaint is None:
        assert not said, f"The hook complained: {said}"
    else:
        assert re.search(complaint, said), f"Expected {complaint!r}, but the hook said {said!r}"
    return json.loads(result.stdout) if result.stdout else None


def ids_in_reply(reply):
    if reply is None:
        return []
    return ids(text_in_reply(reply))


def text_in_reply(reply):
    """Each host has its own key for it."""
    (text,) = reply.values()
    return text if isinstance(text, str) else text["additionalContext"]
