"""What a newcomer reads: the help, the answer to a slip, and the command suggested next."""

import re
import shlex

import click
import pytest
from click.testing import CliRunner

from pytest_skillforge.cli import main
from support import synth, write_files
from support.lab import CALC, PYTHON, TEST_CALC


def said(*arguments):
    return CliRunner().invoke(main, arguments, terminal_width=78).output


def test_no_summary_of_a_command_is_cut_short():
    assert "..." not in said("--help").partition("Commands:")[2]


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
