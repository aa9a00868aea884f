"""A repository whose history holds fixes and later work on them, and a model to practise there."""

import json

from support import git
from support.history import SETTINGS, commit
from support.model_server import SUBMIT, shell

FIRST = """\
def label(cents):
    text = "%d.%d" % (cents // 100, cents % 100)
    return text + " in all, with the tax"


def discounted(cents, percent):
    return cents - cents * percent // 100
"""
TODAY = """\
def format_price(cents: int) -> str:
    # COMMENT_MARK: two digits
    text = '%d.%02d' % (
        cents // 100,
        cents % 100,
    )
    return text + ' in all, with the tax'


def discounted(cents, percent):
    share = sorted([percent, 100])[0] / 100
    return round(cents * (1 - share))


def doubled(cents):
    return 2 * cents
"""
TESTS = {
    "plain": "assert label(150).startswith('1.50') and discounted(200, 10) == 180",
    "cap": "assert discounted(200, 150) == 0",
    "padding": "# REMARK_MARK: use %02d\n    assert label(0)  # PASSING_MARK\n"
    "    assert label(105).startswith('1.05')\n    assert 'LATER_MARK'",
    "doubled": "assert doubled(2) == 4",
}
UNDO_THE_CAP = {"old": "sorted([percent, 100])[0] / 100", "new": "percent / 100  # BUG_MARK"}


def _tests(count, imported="from shop.prices import *"):
    functions = (f"def test_{name}():\n    {body}\n" for name, body in list(TESTS.items())[:count])
    return "\n\n".join([imported + "\n", *functions])


def shop_with_past_fixes(root):
    """Returns the commits by name. `padding` can be undone by merging; `cap` needs a model."""
    root.mkdir()
    git(root, "init", "--quiet", "--initial-branch=main")
    prices, tests = "shop/prices.py", "tests/test_prices.py"
    files = {"shop/__init__.py": "", "pytest.ini": SETTINGS, prices: FIRST, tests: _tests(1)}
    commits = {"start": commit(root, "Start", files)}
    code = FIRST.replace("cents * percent", "cents * min(percent, 100)")
    commits["cap"] = commit(root, "Fix negative prices", {prices: code, tests: _tests(2)})
    code = code.replace("%d.%d", "%d.%02d").replace(
        "    text", "    # COMMENT_MARK: two digits\n    text"
    )
    log = "# 1.1\n\n## Fixed\n\n- CHANGELOG_MARK: cents are padded.\n"
    files = {prices: code, tests: _tests(3), "CHANGELOG.md": log}
    commits["padding"] = commit(root, "SUBJECT_MARK Pad the cents", files)
    code += "\n\ndef doubled(cents):\n    return 2 * cents\n"
    commits["feature"] = commit(root, "Add doubling", {prices: code, tests: _tests(4)})
    git(root, "mv", prices, "shop/money.py")
    imported = "from shop.money import discounted, doubled, format_price as label"
    files = {"shop/money.py": TODAY, tests: _tests(4, imported)}
    commits["tidy"] = commit(root, "Rename and reformat", files)
    return commits


def practiser(request):
    """Looks everywhere for the answer, repairs, and draws a lesson."""
    if request.job.startswith("undo-"):
        return json.dumps({"edits": [UNDO_THE_CAP]})
    if request.stage == "issue":
        return "A price comes out wrong when I print or discount it."
    if request.stage == "repair":
        look = "grep -rIh MARK --exclude-dir=tests .; git log -p --all"
        steps = [shell(look), shell(f"cat > shop/money.py <<'EOF'\n{TODAY}EOF")]
        return [*steps, SUBMIT][min(request.turn, 2)]
    if request.stage == "verify":
        width = "02" if "two digits" in request.text else ""
        body = f"return '%d.%{width}d' % divmod(cents, 100)"
        return f"```python\ndef format_price(cents):\n    {body}\n```"
    entity = "shop/money.py::format_price"
    lesson = {"entity": entity, "when": "printing", "lesson": "Cents always take two digits."}
    lessons = [lesson] if "SUBJECT_MARK" in request.text else []
    return json.dumps({"global_skills": [], "local_skills": lessons})
