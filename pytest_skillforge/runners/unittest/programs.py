"""Reading the user's arguments as a `Program`. Paths, ids and labels may all name tests."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.guest.unittests.catalogue import UNNAMED
from pytest_skillforge.guest.unittests.program import Program
from pytest_skillforge.runners.unittest.project import ProjectLayout
from skillforge_runtime.base import TestId

_START, _TOP = ("-s", "--start-directory"), ("-t", "--top-level-directory")
_PATTERN = ("-p", "--pattern")
_RANGE = ("--start-at", "--start-after")
_TAKES_A_VALUE = {*_START, *_TOP, *_PATTERN, *_RANGE, "-k", "--durations"}
_DJANGO_TAKES_A_VALUE = {"-v", "--verbosity", "--settings", "--pythonpath", "--testrunner"}
_DJANGO_TAKES_A_VALUE |= {*_TAKES_A_VALUE, "--tag", "--exclude-tag"}


@dataclass
class _Arguments:
    options: list[list[str]] = field(default_factory=list)  # each with its value
    names: list[str] = field(default_factory=list)

    def take(self, *flags: str) -> str | None:
        """Remove the option, and give its value."""
        value = self.value(*flags)
        self.options = [it for it in self.options if it[0].partition("=")[0] not in flags]
        return value

    def value(self, *flags: str) -> str | None:
        pairs = ("=".join(it).partition("=") for it in reversed(self.options))
        return next((value for flag, _, value in pairs if flag in flags), None)

    @property
    def words(self) -> list[str]:
        return [word for option in self.options for word in option]


def unittest_program(project: ProjectLayout, arguments: Sequence[str]) -> Program:
    given = _split(project, arguments, _TAKES_A_VALUE)
    names = given.names
    discovers = names[:1] == ["discover"]
    if discovers:
        names = names[1:]
    elif len(names) == 1 and _is_folder(project, names[0]):
        discovers = True
    start, pattern, top = (given.take(*it) for it in (_START, _PATTERN, _TOP))
    if names and not discovers:
        return _with_labels(project, Program(["-m", "unittest"], "", given.words), names)
    start, pattern, top = [*names, *(start, pattern, top)[len(names) :]][:3]
    if start is None and top is None:
        start = _folder_of_tests(project)
    pattern = pattern or _pattern_of_tests(project)
    if top is None and start and "discover" not in arguments:
        top = project.above_packages(_normal(start)) or "."
    named = (("-s", start), ("-p", pattern), ("-t", top))
    selection = ["discover", *(word for it in named if it[1] for word in it if word)]
    root = _normal(top or start or "")
    roots = [root if root in project.places else ""]
    return Program(["-m", "unittest"], "", given.words, selection, roots)


def manage_program(project: ProjectLayout, arguments: Sequence[str]) -> Program:
    given = _split(project, arguments, _DJANGO_TAKES_A_VALUE)
    folder = posixpath.dirname(project.manage_script or "")
    entry = ["manage.py", "test"] if project.manage_script else ["-m", "django", "test"]
    if top := given.value(*_TOP):
        roots = [_normal(posixpath.join(folder, top))]
    elif not given.names:
        roots = [project.above_packages(folder)]
    else:
        roots = [folder, *(it for name in given.names for it in _roots_of(project, folder, name))]
    program = Program(entry, folder, given.words, (), roots, uses_django=True)
    return _with_labels(project, program, given.names)


def runtests_program(project: ProjectLayout, arguments: Sequence[str]) -> Program:
    if (script := project.runtests_script) is None:
        raise SkillForgeError(
            "The runner is `runtests`, but no runtests.py here uses Django.",
            "Choose another with --runner.",
        )
    given = _split(project, arguments, _DJANGO_TAKES_A_VALUE)
    span = [f"{flag}={value}" for flag in _RANGE if (value := given.take(flag))]
    roots = [project.above_packages(posixpath.dirname(script))]
    program = Program([script], "", given.words, span, roots, True, project.is_django_itself)
    return _with_labels(project, program, given.names)


def label_of(program: Program, test: TestId) -> str:
    """The dotted name of a test, a class, a file or a folder."""
    names = test.without_parameters.name.split("::")
    inside = [] if names == [UNNAMED] else names
    return ".".join(filter(None, [program.label_of(test.path), *inside]))


def _split(project: ProjectLayout, arguments: Sequence[str], take_a_value: set[str]) -> _Arguments:
    """After an option that we do not know, a word is its value unless it names a file or folder."""
    found = _Arguments()
    for before, word in zip(["", *arguments], arguments, strict=False):
        is_open = before.startswith("--") and "=" not in before
        if before in take_a_value and len(found.options[-1]) == 1:
            found.options[-1].append(word)
        elif word.startswith("-"):
            found.options.append([word])
        elif is_open and not _is_known(project, word):
            found.options[-1].append(word)
        else:
            found.names.append(word)
    return found


def _is_known(project: ProjectLayout, name: str) -> bool:
    path, first = _normal(TestId(name).path), name.partition(".")[0]
    endings = (f"/{first}", f"/{first}.py")
    return path in project.places or any(f"/{it}".endswith(endings) for it in project.places)


def _with_labels(project: ProjectLayout, program: Program, names: Sequence[str]) -> Program:
    """A path from the root becomes a label, or a path from the program's own folder."""
    labels = []
    for name in names:
        test = TestId("::".join([_normal(TestId(name).path), *name.split("::")[1:]]))
        if test.path not in project.places:
            labels.append(name)
        elif _is_folder(project, name) and not program.installs_apps:
            labels.append(posixpath.relpath(test.path, program.folder or "."))
        elif label := label_of(program, test):
            labels.append(label)
    return program._replace(selection=[*program.selection, *labels])


def _roots_of(project: ProjectLayout, folder: str, name: str) -> list[str]:
    """Where a name is imported from, if settings have put a folder of apps on the path."""
    for path in (_normal(name), _normal(posixpath.join(folder, name))):
        if _is_folder(project, path):
            return [project.above_packages(path)]
    first = name.partition(".")[0]
    if posixpath.join(folder, first) in project.places:
        return []
    ending = f"/{first}/__init__.py"
    return [it.removesuffix(ending) for it in project.paths if it.endswith(ending)][:1]


def _folder_of_tests(project: ProjectLayout) -> str | None:
    """Discovery from the root enters packages only. Where to start if that finds none."""
    folders = {project.above_packages(posixpath.dirname(it)) for it in project.test_files}
    return None if "" in folders or not folders else min(folders, key=lambda it: (len(it), it))


def _pattern_of_tests(project: ProjectLayout) -> str | None:
    """Another pattern, if unittest's own matches no test."""
    names = [posixpath.basename(it) for it in project.test_files]
    return None if not names or any(it.startswith("test") for it in names) else "*test*.py"


def _is_folder(project: ProjectLayout, name: str) -> bool:
    return _normal(name) in project.places and not name.endswith(".py")


def _normal(path: str) -> str:
    normal = posixpath.normpath(path)
    return "" if normal == "." else normal
