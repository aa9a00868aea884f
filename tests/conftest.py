"""Options for `.ci/run`: each test passes in one of its legs, and none is skipped by accident."""

import re
from pathlib import Path

import pytest

# The reasons to skip that installing something would not remove. The tests that need an engine
# have a leg of their own, where they fail without one.
UNAVOIDABLE = re.compile(
    "only Linux|Linux only|Linux's /proc|is no /proc|needs root|root can read"
    "|promises no isolation|needs a Docker engine"
)


def pytest_addoption(parser):
    group = parser.getgroup("ci", "SkillForge's CI")
    group.addoption(
        "--passed-file",
        type=Path,
        help="Deselect the tests that this file lists, and add those that pass to it.",
    )
    group.addoption("--require-a-pass", action="store_true", help="Fail if no test passes.")
    group.addoption(
        "--require-dependencies",
        action="store_true",
        help="Fail if no test passes, or if one is skipped for want of a package or a program.",
    )


def pytest_collection_modifyitems(config, items):
    file = config.getoption("passed_file")
    if file and file.exists():
        passed = set(file.read_text(encoding="utf-8").splitlines())
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in passed])
        items[:] = [item for item in items if item.nodeid not in passed]


def pytest_sessionfinish(session):
    config = session.config
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if hasattr(config, "workerinput") or reporter is None or session.exitstatus != 0:
        return
    passed = [report.nodeid for report in reporter.stats.get("passed", [])]
    if file := config.getoption("passed_file"):
        with file.open("a", encoding="utf-8") as stream:
            stream.writelines(f"{test}\n" for test in passed)

    problems = []
    is_strict = config.getoption("require_dependencies")
    if not passed and (is_strict or config.getoption("require_a_pass")):
        problems.append("No test passed.")
    if is_strict:
        reasons = {it.nodeid: it.longrepr[2] for it in reporter.stats.get("skipped", [])}
        problems += [
            f"{test} must run here. {reason}"
            for test, reason in reasons.items()
            if not UNAVOIDABLE.search(reason)
        ]
    if problems:
        reporter.write_line("\n" + "\n".join(problems), red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
