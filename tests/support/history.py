"""A small repository with later fixes, and an agent that knows how to make them."""

from support import git, write_files
from support.model_server import SUBMIT, shell

PRICES = """
def discounted(cents, percent):
    if percent < 0:
        raise ValueError("negative discount")
    return cents - cents * percent // 100


def label(cents):
    if cents == 0:
        return "free"
    return f"{cents // 100}.{cents % 100}"
"""
TESTS = """
import pytest

from shop.prices import discounted, label


def test_discounted():
    assert discounted(200, 10) == 180


def test_negative_discount():
    with pytest.raises(ValueError):
        discounted(200, -1)


def test_label():
    assert (label(0), label(150)) == ("free", "1.50")
"""
SETTINGS = "[pytest]\npythonpath = .\naddopts = --disable-plugin-autoload\n"
# Text that only the future holds. None of it may reach the agent.
FUTURE = ("SUBJECT_MARK", "test_hidden_", "LATER_CODE_MARK", "COMMITTED_SKILL_MARK")
LEFTOVERS = {
    ".skillforge/skills/notes.txt": "COMMITTED_SKILL_MARK\n",
    ".agents/skills/skillforge-notes/SKILL.md": "COMMITTED_SKILL_MARK\n",
    ".claude/settings.json": '{"command": "skillforge-hook claude-code COMMITTED_SKILL_MARK"}\n',
    "notes.jsonl": '{"kind": "keypoints", "items": ["COMMITTED_SKILL_MARK"]}\n',
}
FIXES = {
    "discounted": ("cents * percent //", "cents * min(percent, 100) //"),
    "label": ("{cents % 100}", "{cents % 100:02}"),
}
STATEMENTS = {
    "discounted": "A discount over 100 percent makes discounted() return negative cents.",
    "label": "The price label for 105 cents reads 1.5 and not 1.05.",
}


def commit(root, subject, files=(), date=None):
    write_files(root, dict(files))
    git(root, "add", "--force", *dict(files))
    git(root, "commit", "--quiet", "--message", subject, *([f"--date={date}"] if date else []))
    return git(root, "rev-parse", "HEAD").strip()


def shop_with_history(root):
    """Returns the commits by name. `discounted` and `label` are the two usable fixes."""
    root.mkdir()
    git(root, "init", "--quiet", "--initial-branch=main")
    start = {"shop/__init__.py": "", "shop/prices.py": PRICES, "tests/test_prices.py": TESTS}
    commits = {"split": commit(root, "Start", start | {"pytest.ini": SETTINGS})}
    commits["leftovers"] = commit(root, "Share the skills", LEFTOVERS)
    prices = PRICES.replace(*FIXES["discounted"])
    commits["discounted"] = commit(
        root,
        "SUBJECT_MARK Cap the discount percent",
        {
            "shop/prices.py": prices,
            "tests/test_prices.py": TESTS
            + "\n\ndef test_hidden_cap():\n    assert discounted(200, 150) == 0\n",
            "CHANGES.md": "- A discount no longer makes a price negative.\n",
        },
    )
    # The new test gets an ordinary name, since the agent of the next task may see it.
    prices = prices.replace("cents == 0", "not cents")
    commits["refactoring"] = commit(
        root,
        "Tidy up",
        {
            "shop/prices.py": prices,
            "tests/test_prices.py": TESTS
            + "\n\ndef test_cap():\n    assert discounted(200, 150) == 0\n",
        },
    )
    commits["label"] = commit(
        root,
        "SUBJECT_MARK Pad the cents of a label",
        {
            "shop/prices.py": prices.replace(*FIXES["label"]),
            "tests/test_padding.py": "from shop.prices import label\n\n\n"
            "def test_hidden_padding():\n    assert label(105) == '1.05'\n",
        },
    )
    commits["later"] = commit(root, "Go on", {"shop/later.py": "LATER_CODE_MARK = 1\n"})
    return commits


def fix_command(name):
    old, new = FIXES[name]
    edit = f"p.write_text(p.read_text().replace({old!r}, {new!r}))"
    return f"python - <<'EOF'\nimport pathlib\np = pathlib.Path('shop/prices.py')\n{edit}\nEOF"


def solver(first="cat shop/prices.py", solves=lambda request: True):
    """Writes the statements; in a repair it runs `first`, and then fixes what `solves` allows."""

    def answer(request):
        if request.stage == "issue":
            return STATEMENTS["label" if "105" in request.text else "discounted"]
        name = next(name for name, text in STATEMENTS.items() if text in request.text)
        if request.turn == 0:
            return shell(first)
        return shell(fix_command(name)) if request.turn == 1 and solves(request) else SUBMIT

    return answer
