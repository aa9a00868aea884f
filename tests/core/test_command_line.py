"""What a newcomer reads: the help, the answer to a slip, and the command suggested next."""

import re
import shlex

import click
import pytest
from click.testing import CliRunner

from pytest_skillforge.cli import main
from skillforge_runtime.base import prepare_store
from support import synth, write_files
from support.lab import CALC, PYTHON, TEST_CALC
from support.skills import invoke, shop_library, three_skills


def said(*arguments):
    return CliRunner().invoke(main, arguments, terminal_width=78).output


def test_the_help_lists_each_command_once_and_a_newcomers_three_first():
    text = said("--help").partition("Start here:\n")[2]
    listed = re.findall(r"^  (\S*)", text, re.MULTILINE)  # a wrapped summary would add a blank
    assert listed == main.list_commands(click.Context(main))
    assert text.partition("\n\n")[0].count("\n") == 2
    assert listed[:3] == ["run", "install", "check"]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ([], "pytest_skillforge.base"),
        (["run"], "pytest_skillforge.stages"),
        (["eval"], "pytest_skillforge.stages"),
    ],
)
def test_help_does_not_load_the_work(tmp_path, arguments, unwanted):
    imports = synth(tmp_path, *arguments, "--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "click" in imports
    assert unwanted not in imports


@pytest.mark.parametrize("name", ["run", "eval", "trace"])
def test_help_in_sections_lists_each_flag_once(name):
    command = main.get_command(click.Context(main), name)
    flags = [it.opts[0] for it in command.params if isinstance(it, click.Option)]
    text = said(name, "--help")
    assert sorted(re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE)) == sorted(flags)
    assert "--python" in text.partition("Suite and sandbox:")[2]


def test_help_offers_only_what_applies():
    assert "--max-stale" not in said("eval", "--help")
    assert "The agent's model" in said("install", "--help")


def test_a_slip_gets_a_hint():
    assert "Did you mean 'distill'?" in said("distil")
    assert "after `--`" in said("run", "-k", "money")


def test_the_suggested_command_runs_the_same_suite_in_the_same_way(tmp_path):
    root = write_files(tmp_path, {"pyproject.toml": "", "calc.py": CALC, "tests/t.py": TEST_CALC})
    flags = ["--python", PYTHON, "--sandbox", "local", "--pass-env", "A", "--pass-env", "B"]
    tests = ["--", "tests/t.py", "-k", "double or half"]
    result = synth(root / "tests", "run", "--no-measured", *flags, *tests)
    assert f"The repository is {root}." in result.stderr
    (suggested,) = re.findall(r"skillforge-synth (run .*)", result.stdout)
    assert shlex.split(suggested) == ["run", *flags, "--model", "NAME", "--dry-run", *tests]
    assert "There are no skills" in result.stdout
    assert "code map serves pointers" in result.stdout
    assert "skillforge-synth install claude-code" in result.stdout


def test_install_says_what_the_hook_has_to_serve(tmp_path):
    library = shop_library(tmp_path)
    assert "silent until there is a .skillforge/" in invoke(library, "install", "codex").stderr
    prepare_store(library.store.folder)
    assert "only the code map's pointers" in invoke(library, "install", "codex").stderr
    library.save(three_skills(library))
    assert "no skills" not in invoke(library, "install", "codex").stderr
