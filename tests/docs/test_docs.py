"""The manual's examples run, and its tables match the product."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from pytest_skillforge.base.formats import FORMATS
from pytest_skillforge.cli import main
from pytest_skillforge.settings.loading import DECLARED, flag_of
from support import NO_PLUGINS, ROOT, clean_environment, copy_fixture, git
from support.model_server import model_server
from support.student import MISTAKES, Student, learned

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def shell(script, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = clean_environment(PATH=path, **NO_PLUGINS, **variables)
    command = ["sh", "-ec", script]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_readme_shows_what_its_commands_print(tmp_path):
    copy_fixture("ledger", tmp_path / "fixtures")
    command = blocks("README.md", "sh")[1].splitlines()[0]
    assert shell(command, tmp_path) == blocks("README.md", "text")[0]
    notes = shell(f"python -c {shlex.quote(blocks('README.md', 'python')[0])}", tmp_path)
    assert "may bear on the task" in notes
    assert "the code just touched" in notes


@pytest.mark.slow
def test_the_pilot_runs_from_start_to_finish(tmp_path, monkeypatch):
    root = copy_fixture("ledger", tmp_path)
    money, tests = root / "src/ledger/money.py", root / "tests/test_money.py"
    fixed = {path: path.read_text() for path in (money, tests)}
    money.write_text(fixed[money].replace('.replace("\'", "")', ""))
    tests.write_text(fixed[tests].replace("1'200", "1200"))
    git(root, "init", "-q")
    for date in ("2025-01-01T12:00:00Z", "2025-09-01T12:00:00Z"):
        monkeypatch.setenv("GIT_COMMITTER_DATE", date)
        git(root, "add", ".")
        git(root, "commit", "-qm", "Work")
        for path, text in fixed.items():
            path.write_text(text)
    with model_server(Student(MISTAKES)) as server:
        script = "\n".join(blocks("docs/pilot.md", "sh"))
        script = script.replace("your-model", "gpt-4o")  # any that the table of prices lists
        output = shell(script, root, OPENAI_BASE_URL=server.url, SKILLFORGE_SANDBOX="local")
    assert learned(root)
    assert "inconclusive" in output
    assert (root / ".claude" / "settings.json").is_file()


def commands_in(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    return re.findall(r"skillforge-synth ([a-z]+)((?:[^\n`#|']|'[^']*')*)", text)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_flag_and_link_of_a_page_exists(page):
    context = click.Context(main)
    for name, rest in commands_in(page):
        command = main.get_command(context, name)
        assert command, name
        known = {it for option in command.params for it in option.opts + option.secondary_opts}
        ours = re.sub(r"'[^']*'", "", rest).split("   ")[0].partition(" -- ")[0]
        assert set(re.findall(r"--[a-z][a-z-]*", ours)) <= known | {"--help"}, name + rest
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors_in(linked), f"{target}#{anchor}"
    for path in re.findall(r"`((?:pytest_skillforge|skillforge_runtime)/[\w/.]*)`", text):
        assert (ROOT / path).exists(), path


def test_the_contents_list_every_page_and_the_readme_follows_them():
    contents = (ROOT / "docs" / "README.md").read_text(encoding="utf-8")
    listed = re.findall(r"\]\(([\w-]+\.md)\)", contents)
    assert sorted(listed) == sorted(it.name for it in PAGES if it.name != "README.md")
    manual = (ROOT / "README.md").read_text(encoding="utf-8").partition("\n## Manual\n")[2]
    assert re.findall(r"\]\(docs/([\w-]+\.md)\)", manual) == ["README.md", *listed]


def test_the_reference_pages_are_complete():
    listed = {name for name, _ in commands_in(ROOT / "docs" / "commands.md")}
    assert listed == set(main.list_commands(click.Context(main)))
    page = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(--[a-z-]+)`( †)? \|.*?\| (.*) \|$", page, re.MULTILINE)
    assert {(flag, bool(mark), text) for flag, mark, text in rows if "`measured =" not in text} == {
        (flag_of(name), it.user_only, it.help) for name, it in DECLARED.items()
    }


def test_the_table_of_formats_is_made_from_the_code():
    rows = [
        f"| `{path}` | {it.version} | {it.kind} | {it.content} |" for path, it in FORMATS.items()
    ]
    table = "\n".join(["| Path | Version | Kind | Content |", "|---|--:|---|---|", *rows])
    if f"\n\n{table}\n\n" not in (ROOT / "docs" / "formats.md").read_text(encoding="utf-8"):
        pytest.fail(f"The table in docs/formats.md should be:\n\n{table}", pytrace=False)
