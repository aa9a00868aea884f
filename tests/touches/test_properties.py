"""Seeded: the parsers agree with the real programs, never raise, and never run anything."""

import os
import random
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillforge_runtime.base.limits import CHARACTER_LIMIT
from skillforge_runtime.touches.commands import touches_of_script
from skillforge_runtime.touches.detect import (
    resolve_path,
    touches_of_call,
    touches_of_command,
    touches_of_tool,
)
from skillforge_runtime.touches.repo_files import MAX_FILES, RepoFiles
from support import git, write_files
from support.touches import described

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)

PROGRAMS = [
    "cat",
    "head",
    "tail -n",
    "sed -n",
    "sed -i",
    "awk",
    "grep -n",
    "rg",
    "git show",
    "git diff",
    "git apply",
    "git blame -L",
    "git -C",
    "cd",
    "patch",
    "apply_patch",
    "python -c",
    "bash -c",
    "for f in",
    "tee",
    "echo",
    "bat -r",
    "gc -Tail",
    "find -exec",
    "docker exec",
]
PIECES = [
    *PROGRAMS,
    *[
        "'",
        '"',
        "`",
        "\\",
        "$",
        "$(",
        "(",
        ")",
        "{",
        "}",
        "${",
        "$((",
        "|",
        "||",
        "&&",
        ";",
        "<",
        ">",
        ">>",
        "<<",
        "<<<",
        "<(",
        "2>&1",
        "#",
        "*",
        "?",
        "[",
        ",",
        "/",
        "-",
        "--",
        "+",
        "=",
        ":",
        "!",
    ],
    *[
        "src/shop/cart.py",
        "src/*/*.py",
        "/testbed",
        "..",
        "~",
        "$f",
        "f=",
        "0",
        "3",
        "99999999999",
        "²",
        "p",
        "d",
        "q",
        "s/a/b/",
        "a\\",
        "NR>",
    ],
    *(
        "\n",
        "\t",
        "\0",
        "\ud800",
        "EOF",
        "/def/",
        "@@ -1 +1 @@",
        "--- a/setup.py\n+++ b/setup.py\n",
    ),
    *("*** Update File: setup.py\n", 'File "setup.py", line ', "setup.py:", "\x1b[", "open("),
]


def soup(chance, most):
    pieces = chance.choices(PIECES, k=chance.randrange(most))
    return "".join(piece + chance.choice(("", " ")) for piece in pieces)


def check(root, touches):
    for touch in touches:
        assert resolve_path(root, touch.path) == touch.path
        assert all(1 <= first <= last for first, last in touch.spans or ())


# These call beneath the guard that would swallow an exception.
def test_no_mixture_of_shell_syntax_raises(shop):
    chance, matched = random.Random(1), 0
    for _ in range(4000):
        command = f"{chance.choice(PROGRAMS)} {soup(chance, 7)} src/shop/cart.py {soup(chance, 5)}"
        touches = list(touches_of_script(RepoFiles(shop), str(shop), command, soup(chance, 12)))
        check(shop, touches)
        matched += bool(touches)
    assert matched > 300


@seeded
@given(st.text(), st.text())
def test_no_text_raises(shop, command, output):
    check(shop, touches_of_script(RepoFiles(shop), str(shop), command, output))


KEYS = [
    "command",
    "offset",
    "limit",
    "view_range",
    "old_string",
    "new_string",
    "edits",
    "diff",
    "action",
    "cwd",
    "tail",
]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(PIECES),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=4,
)


@seeded
@given(
    st.sampled_from(["Read", "Edit", "Grep", "Bash", "apply_patch", ""]),
    st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=4),
)
def test_no_arguments_raise(shop, name, arguments):
    arguments = {"path": "src/shop/cart.py", **arguments}
    check(shop, touches_of_call(RepoFiles(shop), str(shop), name, arguments, ""))


def test_arguments_of_the_wrong_type_touch_nothing(shop):
    assert touches_of_command(shop, None, None) == []
    assert touches_of_tool(shop, None, [], 3) == []
    assert touches_of_command("no\0where", "cat x", "") == []
    assert resolve_path(shop, 3) is None


def random_filter(chance):
    a, b = sorted(chance.choices(range(1, 45), k=2))
    return chance.choice(
        [
            f"head -n {a}",
            f"tail -{b}",
            f"tail -n +{a}",
            f"sed -n '{a},{b}p'",
            f"sed -n '{b},{a}p;$p'",
            f"sed '{a},{b}d'",
            f"sed {b}q",
            f"sed -n '/{a % 10}$/,/{b % 10}$/p'",
            f"sed -n '/^line {a % 4}/,{b}p'",
            f"awk 'NR>{a} && NR<={b}'",
            f"awk 'NR=={a},NR=={b}'",
        ]
    )


def lines_in(touches, count):
    spans = [span for touch in touches for span in touch.spans or [(1, count)]]
    return {line for first, last in spans for line in range(first, last + 1)}


@pytest.mark.skipif(not shutil.which("awk"), reason="needs the POSIX tools")
def test_pipelines_select_the_lines_that_the_real_programs_print(tmp_path):
    write_files(tmp_path, {"f.txt": "".join(f"line {n}\n" for n in range(1, 41))})
    chance = random.Random(2)
    for _ in range(150):
        first, *rest = (random_filter(chance) for _ in range(chance.randint(1, 3)))
        command = " | ".join([f"{first} f.txt", *rest])
        real = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        printed = {int(line.split()[1]) for line in real.stdout.splitlines()}
        assert lines_in(touches_of_command(tmp_path, command, ""), 40) == printed, command


def test_a_real_diff_gives_the_lines_that_were_changed(tmp_path):
    original = [f"line {n}\n" for n in range(1, 61)]
    write_files(tmp_path, {"f.txt": "".join(original)})
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", ".")
    chance = random.Random(3)
    for _ in range(25):
        lines = list(original)
        for edit in range(chance.randint(1, 6)):
            at = chance.randrange(len(lines))
            lines[at : at + chance.randint(0, 1)] = [f"new {edit}\n"]
        (tmp_path / "f.txt").write_text("".join(lines))
        touches = touches_of_command(tmp_path, "git diff", git(tmp_path, "diff"))
        assert lines_in(touches, 0) == {n for n, text in enumerate(lines, 1) if "new" in text}


@pytest.mark.parametrize("style", ["auto", "long", "short", "native"])
def test_frames_are_read_from_real_pytest_output(own_shop, style):
    command = [
        sys.executable,
        "-m",
        "pytest",
        f"--tb={style}",
        "--color=yes",
        "-o",
        "pythonpath=src",
    ]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = subprocess.run(command, cwd=own_shop, env=environment, capture_output=True, text=True)
    assert (
        described(touches_of_command(own_shop, "pytest", run.stdout))
        == "traceback tax 6; traceback cart 32; traceback test 5"
    )


def test_nothing_is_run_and_a_pipe_is_not_opened(own_shop):
    os.mkfifo(own_shop / "pipe")
    command = (
        "head -1 pipe $(touch a) `touch b`; python -c \"open('c', 'w')\"; sed -n 'w d' setup.py"
    )
    before = sorted(own_shop.iterdir())
    assert described(touches_of_command(own_shop, command, "")) == "read setup"
    assert sorted(own_shop.iterdir()) == before


def test_only_the_ends_of_a_huge_output_are_read(shop):
    filler = "x\n" * 12_500_000
    output = (
        f"setup.py:1: in a\n{filler}src/shop/cart.py:9: in b\n{filler}src/shop/tax.py:6: in c\n"
    )
    assert described(touches_of_command(shop, "pytest", output)) == (
        "traceback tax 6; traceback setup 1"
    )


def test_only_the_start_of_a_huge_command_is_read(shop):
    command = f"cat setup.py; echo {'x' * CHARACTER_LIMIT}; cat Makefile"
    assert described(touches_of_command(shop, command, "")) == "read setup"


@pytest.mark.parametrize(
    "start",
    [
        "(" * 5000 + ")" * 5000,
        "echo " + "$(" * 5000 + ")" * 5000,
        "a=xx; " + "a=$a$a$a; " * 60,
        "cat " + ("**/" * 300 + "x ") * 50,
    ],
    ids=["subshells", "substitutions", "growing variable", "wildcards"],
)
def test_deep_and_growing_commands_are_survived(shop, start):
    touches = touches_of_script(RepoFiles(shop), str(shop), f"cat setup.py; {start}", "")
    assert described(touches) == "read setup"


def test_a_pattern_that_would_backtrack_for_ever_is_not_tried(tmp_path):
    write_files(tmp_path, {"f.txt": "a" * 100 + "\nb\n"})
    assert described(touches_of_command(tmp_path, "sed -nE '/(a+)+b/p' f.txt", "")) == "read f.txt"


def test_no_file_is_read_once_the_time_is_spent(shop, monkeypatch):
    monkeypatch.setattr("skillforge_runtime.touches.repo_files._MAX_PROCESSOR_SECONDS", 0)
    assert described(touches_of_command(shop, "sed -n '/name/p' setup.py", "")) == "read setup"


def test_a_wide_search_is_cut(tmp_path):
    names = [f"m{n}.py" for n in range(3 * MAX_FILES)]
    write_files(tmp_path, dict.fromkeys(names, "x = 1\n"))
    output = "".join(f"{name}:1:x = 1\n" for name in names)
    assert len(touches_of_command(tmp_path, "grep -rn x", output)) == MAX_FILES


def test_common_calls_import_nothing_slow(shop):
    code = """if True:
        import sys
        from skillforge_runtime.touches.detect import touches_of_command, touches_of_tool
        assert touches_of_command(".", "sed -n 1,2p setup.py; grep -n x setup.py; git diff", "")
        assert touches_of_tool(".", "Edit", {"path": "setup.py", "old_str": "shop"}, "")
        print(*{"re", "ast", "typing", "enum", "collections", "pathlib"} & set(sys.modules))
    """
    environment = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONDONTWRITEBYTECODE": "1"}
    run = subprocess.run(
        [sys.executable, "-S", "-c", code],
        cwd=shop,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (run.stdout, run.stderr) == ("\n", "")
