"""Which runner a repository uses. Wherever pytest can run the suite, that is the answer."""

import os
import posixpath
import re
from collections.abc import Callable, Sequence

from pytest_skillforge.runners.pytest.config import is_configured
from pytest_skillforge.runners.unittest.project import ProjectLayout

_PYTEST_NAME = re.compile(r"test_.*\.py|.*_test\.py")
_PYTEST_STYLE = re.compile(
    rb"(?m)^(?:(?:import|from) pytest\b|(?:async )?def test_|class Test\w*(?:\(\))?:)"
)
_USES_DJANGO = re.compile(rb"(?m)^\s*(?:import|from) (?:django|rest_framework)\b")
_SETS_DJANGO_UP = re.compile(rb"django\.setup\(|settings\.configure\(")
# Common ones that no Django program takes.
_PYTEST_OPTIONS = {"-c", "-m", "-n", "-o", "-q", "-x", "--cov", "--dc", "--deselect", "--ds"}
_PYTEST_OPTIONS |= {
    "--doctest-modules",
    "--ignore",
    "--import-mode",
    "--pyargs",
    "--rootdir",
    "--tb",
}


def detected(project: ProjectLayout, arguments: Sequence[str], has: Callable[[str], bool]) -> str:
    """The runner's name. `has` says whether the suite's interpreter has a package."""
    added = os.environ.get("PYTEST_ADDOPTS", "")
    flags = {it.partition("=")[0] for it in (*arguments, *re.findall(r"--d[sc]\b", added))}
    if arguments[:1] == ("discover",) and "discover" not in project.places:
        return "unittest"
    if is_configured(project.tree, project.paths) or (flags & _PYTEST_OPTIONS and has("pytest")):
        return "pytest"
    if project.is_django_itself:
        return "runtests"
    files = filter(project.is_test_file, project.paths)
    if any(_PYTEST_STYLE.search(project.read(it)) for it in files):
        return "pytest"
    if not (project.test_files or project.manage_script):
        return "pytest"
    uses_django = any(_USES_DJANGO.search(project.read(it)) for it in project.test_files)
    names_settings = "DJANGO_SETTINGS_MODULE" in os.environ
    if uses_django and names_settings and "--settings" not in flags and has("pytest_django"):
        return "pytest"
    finds_tests = any(_PYTEST_NAME.fullmatch(posixpath.basename(it)) for it in project.test_files)
    can_run = "--settings" not in flags and (finds_tests or bool(arguments))
    if can_run and not (_needs_django(project) and has("django")) and has("pytest"):
        return "pytest"
    if uses_django and project.runtests_script:
        return "runtests"
    if project.manage_script or (uses_django and (names_settings or "--settings" in flags)):
        return "django"
    return "unittest"


def _needs_django(project: ProjectLayout) -> bool:
    """Whether Django's tests are here, with a script that alone sets Django up for them."""
    if not (project.manage_script or project.runtests_script):
        return False
    inits = {posixpath.join(posixpath.dirname(it), "__init__.py") for it in project.test_files}
    sources = [project.read(it) for it in (*project.test_files, *inits)]
    return any(map(_USES_DJANGO.search, sources)) and not any(map(_SETS_DJANGO_UP.search, sources))
