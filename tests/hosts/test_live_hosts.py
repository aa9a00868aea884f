"""`install`, then the real host: what reaches the model, and how often."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from pytest_skillforge.cli import main
from skillforge_runtime.hook import summarise_log
from support import git, synth, write_files
from support.host_programs import PROGRAMS, needs_hosts
from support.host_sessions import converse, delegate, edit, filling_the_context, read, run
from support.shop import ROUNDING_TASK, make_shop, save, skill

pytestmark = [pytest.mark.slow, needs_hosts]

GLOBAL, LOCAL, OTHER, CHECK = "[global-total]", "[total]", "[parse]", "1 test reaches"
LINE = "        return max(cents, 0)"
TEST = """
    from shop.cart import Cart


    def test_total():
        cart = Cart()
        cart.items = []
        assert cart.total(None) == 0
"""


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    root = make_shop(tmp_path_factory.mktemp("traced"))
    save(root, skill(root, "total", text="Keep 0 <= cents."))
    write_files(root, {"conftest.py": "", "tests/test_cart.py": TEST, ".gitignore": ".venv\n"})
    synth(root, "trace")
    return root


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def root(traced, tmp_path, host):
    """A checkout with the hook committed, and SkillForge only in its `.venv`."""
    root = Path(shutil.copytree(traced, tmp_path / "o'brien's shop"))
    (root / ".venv/bin").mkdir(parents=True)
    for name in ("skillforge-hook", "skillforge-synth"):
        (root / ".venv/bin" / name).symlink_to(Path(sys.executable).with_name(name))
    git(root, "init", "-q")
    install(root, host)
    git(root, "add", ".")
    git(root, "commit", "-qm", "Work")
    return root


def install(root, *arguments):
    result = CliRunner().invoke(main, ["install", *arguments, "--repo", str(root)])
    assert result.exit_code == 0, result.output


def counts(text):
    return tuple(map(text.count, (GLOBAL, LOCAL, OTHER, CHECK)))


def work_on_the_cart(host, checkout):
    cart = checkout / "shop/cart.py"
    return [read(host, cart), edit(host, cart, LINE, f"{LINE} + 0")]


@pytest.mark.parametrize("host", PROGRAMS)
def test_each_text_arrives_once_in_each_context_and_after_resuming(host, root, home):
    cart, prices = root / "shop/cart.py", root / "shop/prices.py"
    again = [run(host, "cat shop/cart.py"), edit(host, cart, f"{LINE} + 0", LINE)]
    calls = [*work_on_the_cart(host, root), *again, delegate(host), read(host, prices)]
    looks = [read(host, prices), read(host, cart), run(host, "cat shop/prices.py")]
    first = converse(host, root, home, ROUNDING_TASK, calls, subagent_calls=looks)
    assert list(map(counts, first.main)) == [
        (1, 0, 0, 0),
        (1, 1, 0, 0),
        *[(1, 1, 0, 1)] * 4,
        (1, 1, 1, 1),
    ]
    assert [counts(it)[1:3] for it in first.subagent] == [(0, 0), (0, 1), (1, 1), (1, 1)]
    assert ("Keep 0 \uff1c= cents" if host == "gemini" else "Keep 0 <= cents") in first.main[-1]

    resumed = converse(host, root, home, ROUNDING_TASK, again[:1], resume=True)
    assert list(map(counts, resumed.main)) == [(1, 1, 1, 1)] * 2
    log = summarise_log(root / ".skillforge")
    assert list(log.hosts) == [host] and not log.warnings


@pytest.mark.parametrize("host", PROGRAMS)
def test_a_subfolder_of_a_worktree(host, root, home, tmp_path):
    """Claude Code and Gemini CLI need what `install` says to do about subfolders."""
    git(root, "worktree", "add", "-q", tree := tmp_path / "tree")
    if host == "claude-code":
        install(root, host, "--local")
    elif host == "gemini":
        install(tree / "shop", host)
    script = converse(host, tree / "shop", home, ROUNDING_TASK, work_on_the_cart(host, tree))
    assert list(map(counts, script.main)) == [(1, 0, 0, 0), (1, 1, 0, 0), (1, 1, 0, 1)]
    assert f"`{Path(sys.executable).with_name('skillforge-synth')} check`" in script.main[-1]


@pytest.mark.parametrize("host", ["claude-code", "gemini"])
def test_the_top_of_a_worktree(host, root, home, tmp_path):
    git(root, "worktree", "add", "-q", tree := tmp_path / "tree")
    script = converse(host, tree, home, ROUNDING_TASK, work_on_the_cart(host, tree))
    assert counts(script.main[-1]) == (1, 1, 0, 1)


@pytest.mark.parametrize("host", PROGRAMS)
def test_what_compaction_removed_comes_again(host, root, home):
    look = read(host, root / "shop/prices.py")
    again = run(host, "cat shop/prices.py")
    if host in ("claude-code", "copilot"):
        converse(host, root, home, ROUNDING_TASK, [look])
        assert converse(host, root, home, "/compact", resume=True).summaries
        script = converse(host, root, home, "Go on", [again], resume=True)
    else:
        calls = [filling_the_context(run(host, "true")), again]
        if host == "codex":
            script = converse(host, root, home, ROUNDING_TASK, [look, *calls])
        else:  # these keep the latest turn
            converse(host, root, home, ROUNDING_TASK, [look, run(host, "seq 9000")])
            script = converse(host, root, home, "Go on", calls, resume=True)
        assert script.summaries
    assert counts(script.main[-2])[2] == 0
    assert counts(script.main[-1]) == (1, 0, 1, 0)


@pytest.mark.parametrize("host", PROGRAMS)
def test_a_clone_without_skillforge_is_not_disturbed(host, root, home, tmp_path):
    """The prompt is more than a pipe holds, and no hook reads it."""
    git(tmp_path, "clone", "-q", root, clone := tmp_path / "clone")
    task = ROUNDING_TASK + " and so on" * 8_000
    script = converse(host, clone, home, task, work_on_the_cart(host, clone))
    assert f"{LINE} + 0" in (clone / "shop/cart.py").read_text()
    assert "skillforge-hook" not in script.main[-1] and counts(script.main[-1]) == (0, 0, 0, 0)
    assert not re.search(r"(?i)hook.*(fail|error|not found)|skillforge-hook", script.said)


@pytest.mark.parametrize("host", ["claude-code"])
def test_claude_codes_hook_in_both_of_its_files_and_in_copilot(host, root, home):
    install(root, host, "--local")
    script = converse(host, root, home, ROUNDING_TASK, work_on_the_cart(host, root))
    assert counts(script.main[-1]) == (1, 1, 0, 1)
    assert summarise_log(root / ".skillforge").tasks == 1
    for _ in ("with Claude Code's hook alone", "with its own too"):
        git(root, "checkout", "shop")
        script = converse("copilot", root, home, ROUNDING_TASK, work_on_the_cart("copilot", root))
        assert counts(script.main[-1]) == (1, 1, 0, 1)
        install(root, "copilot")
