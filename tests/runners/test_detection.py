"""Which runner a repository gets, and how its arguments are read."""

import subprocess
import sys

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.repo.tree import Checkout
from pytest_skillforge.runners.detection import detected
from pytest_skillforge.runners.registry import RUNNERS, runner_for
from pytest_skillforge.runners.unittest.project import ProjectLayout
from pytest_skillforge.settings.suite import SuiteSettings
from skillforge_runtime.base.ids import TestId
from support import write_files

CLASS = "\nclass Tests(TestCase):\n    def test_x(self):\n        pass\n"
PLAIN, DJANGO = "from unittest import TestCase" + CLASS, "from django.test import TestCase" + CLASS
MANAGE = "from django.core.management import execute_from_command_line"
SITE = {"manage.py": MANAGE, "app/__init__.py": "", "app/tests.py": DJANGO}
ITSELF = {
    "django/test/runner.py": "import unittest",
    "django/contrib/admin/tests.py": DJANGO,
    "tests/runtests.py": "import django",
    "tests/basic/__init__.py": "",
    "tests/basic/tests.py": DJANGO,
}
BACKEND = {f"backend/{path}": text for path, text in SITE.items()}
APPS = {"manage.py": MANAGE, "apps/shop/__init__.py": "", "apps/shop/tests.py": DJANGO}
LOOSE = {"tests/test_a.py": PLAIN}
PACKAGE = LOOSE | {"tests/__init__.py": ""}


@pytest.mark.parametrize(
    ("files", "arguments", "installed", "expected"),
    [
        (LOOSE, "", "pytest", "pytest"),
        (LOOSE, "", "", "unittest"),
        (LOOSE, "discover -s tests", "pytest", "unittest"),
        ({"tests.py": PLAIN}, "", "pytest", "unittest"),
        ({"tests.py": PLAIN}, "tests.py", "pytest", "pytest"),
        ({"a_tests.py": PLAIN}, "-o python_files=*_tests.py", "pytest", "pytest"),
        ({"test_a.py": "def test_x(): pass"}, "", "", "pytest"),
        (LOOSE | {"setup.cfg": "[tool:pytest]\n"}, "", "", "pytest"),
        (LOOSE | {"venv/lib/site-packages/x/conftest.py": ""}, "", "", "unittest"),
        (LOOSE | {"examples/manage.py": MANAGE}, "", "", "unittest"),
        ({}, "", "", "pytest"),
        (SITE, "", "pytest django", "django"),
        (SITE | LOOSE, "", "pytest django", "django"),
        (SITE | LOOSE, "", "pytest", "pytest"),
        (SITE | LOOSE, "tests -m quick", "pytest django", "pytest"),
        (LOOSE, "-q", "", "unittest"),
        (SITE, "app --parallel 4", "pytest pytest_django django", "django"),
        (SITE | {"app/tests.py": "from django.test import TestCase"}, "", "", "django"),
        (BACKEND, "", "pytest", "django"),
        (SITE, "--ds=site.settings", "pytest pytest_django", "pytest"),
        (SITE | {"pytest.ini": ""}, "", "pytest", "pytest"),
        (SITE | {"app/conftest.py": ""}, "", "pytest", "pytest"),
        (SITE | {"app/test_more.py": "import pytest"}, "", "pytest", "pytest"),
        (LOOSE | {"manage.py": MANAGE}, "", "pytest", "pytest"),
        (LOOSE | {"manage.py": MANAGE}, "", "", "django"),
        (SITE | {"app/test_a.py": "django.setup()\n" + DJANGO}, "", "pytest django", "pytest"),
        ({"tests/test_a.py": DJANGO}, "--settings=tests.settings", "pytest", "django"),
        ({"tests/test_a.py": DJANGO, "runtests.py": "import django"}, "", "django", "runtests"),
        (ITSELF, "tests/basic", "pytest", "runtests"),
    ],
)
def test_pytest_is_kept_wherever_it_can_run_the_suite(
    tmp_path, monkeypatch, files, arguments, installed, expected
):
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE", raising=False)
    layout = ProjectLayout(Checkout(write_files(tmp_path, files)))
    assert detected(layout, tuple(arguments.split()), installed.split().__contains__) == expected


@pytest.mark.parametrize(("installed", "expected"), [("pytest_django", "pytest"), ("", "django")])
def test_a_settings_variable_is_all_that_pytest_django_needs(
    tmp_path, monkeypatch, installed, expected
):
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "site.settings")
    layout = ProjectLayout(Checkout(write_files(tmp_path, SITE | {"app/test_a.py": DJANGO})))
    assert detected(layout, (), lambda it: it in ("pytest", "django", installed)) == expected


def test_the_interpreter_is_asked_and_the_setting_overrides(tmp_path):
    checkout = Checkout(write_files(tmp_path / "project", LOOSE))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    for python, runner, expected in (
        (sys.executable, "auto", "pytest"),
        (sys.executable, "unittest", "unittest"),
        (tmp_path / "bare", "auto", "unittest"),
        (tmp_path / "bare", "pytest", "pytest"),
    ):
        settings = SuiteSettings(python=str(python), runner=runner)
        assert runner_for(checkout, settings).name == expected


STARTS = {
    "unittest": "python -m unittest",
    "django": "python manage.py test",
    "runtests": "python tests/runtests.py",
}


@pytest.mark.parametrize(
    ("name", "files", "arguments", "selection", "module", "options"),
    [
        ("unittest", PACKAGE, "", " discover", "tests.test_a", ""),
        ("unittest", PACKAGE, "-v tests", " discover -s tests -t .", "tests.test_a", " -v"),
        ("unittest", PACKAGE, "tests/test_a.py::Tests", " tests.test_a.Tests", "tests.test_a", ""),
        ("unittest", {"a_tests.py": PLAIN}, "", " discover -p '*test*.py'", "a_tests", ""),
        ("django", SITE, "--parallel 4 app", " app", "app.tests", " --parallel 4"),
        ("django", SITE, "--keepdb app/tests.py", " app.tests", "app.tests", " --keepdb"),
        ("django", SITE, "--settings app.ci", "", "app.tests", " --settings app.ci"),
        ("django", APPS, "shop", " shop", "shop.tests", ""),
        ("django", APPS, "apps.shop", " apps.shop", "apps.shop.tests", ""),
        ("runtests", ITSELF, "tests/basic/", " basic", "basic.tests", ""),
        ("runtests", ITSELF, "--start-at basic", " --start-at=basic", "basic.tests", ""),
    ],
)
def test_commands_keep_the_options_and_replace_the_selection(
    tmp_path, name, files, arguments, selection, module, options
):
    checkout = Checkout(write_files(tmp_path, files))
    runner, [path] = RUNNERS[name](checkout), ProjectLayout(checkout).test_files
    assert runner.suite_command(arguments.split()) == STARTS[name] + selection + options
    command = runner.command([TestId(f"{path}::Tests::test_x")], arguments.split())
    assert command == f"{STARTS[name]} {module}.Tests.test_x{options}"


def test_a_site_in_a_folder_is_run_from_there(tmp_path):
    runner = runner_for(Checkout(write_files(tmp_path, BACKEND)))
    assert runner.suite_command(["backend/app"]) == "(cd backend && python manage.py test app)"
    command = runner.command([TestId("backend/app/tests.py")])
    assert command == "(cd backend && python manage.py test app.tests)"


def test_a_script_inside_the_package_of_tests_names_them_from_above(tmp_path):
    files = {"tests/manage.py": MANAGE, "tests/__init__.py": "", "tests/test_a.py": DJANGO}
    command = runner_for(Checkout(write_files(tmp_path, files))).command(
        [TestId("tests/test_a.py")]
    )
    assert command == "(cd tests && python manage.py test tests.test_a)"


def test_djangos_own_test_tools_are_source(tmp_path):
    runner = runner_for(Checkout(write_files(tmp_path, ITSELF)))
    assert list(filter(runner.is_test_file, ITSELF)) == ["tests/basic/tests.py"]


def test_runtests_without_the_script_names_the_flag(tmp_path):
    with pytest.raises(SkillForgeError, match=r"no runtests\.py"):
        RUNNERS["runtests"](Checkout(write_files(tmp_path, LOOSE))).suite_command(())


def test_swe_benchs_names_lead_to_their_files_and_tests(tmp_path):
    files = {
        "tests/basic/mixins.py": '''
            class Shared:
                def test_y(self):
                    """
                    Rows (and columns) are kept.

                    More about that.
                    """
        ''',
        "tests/basic/test_more.py": """
            from .mixins import (
                Shared as Base,
            )
            class More(Base): pass
        """,
        "tests/other/tests.py": DJANGO.replace("pass", '"""Far away."""'),
    }
    tree = Checkout(write_files(tmp_path, ITSELF | files))
    runner, inherited = runner_for(tree), TestId("tests/basic/test_more.py::More::test_y")
    printed = ["test_y (basic.test_more.More)", "test_y (basic.test_more.More.test_y)"]
    assert {*printed, "Rows (and columns) are kept.", inherited} <= runner.names_of(inherited, tree)
    assert "test_y (basic.tests.More)" not in runner.names_of(inherited, tree)
    for name in (*printed, inherited):
        assert runner.files_of([name], [], tree) == [inherited.path]
    assert runner.files_of(["Far away."], [], tree) == ["tests/other/tests.py"]
    assert runner.files_of(["Far away."], ["tests/other/tests.py"], tree) == []
