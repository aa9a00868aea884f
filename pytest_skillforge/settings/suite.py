"""Which tests run, with which interpreter, and which source files are left out of practice."""

from dataclasses import dataclass
from typing import Literal

from pytest_skillforge.settings.fields import setting


@dataclass(frozen=True, kw_only=True)
class SuiteSettings:
    python: str | None = setting(
        None,
        "The interpreter that runs the suite. Default: the first of the project's .venv, the "
        "active environment, the project's venv, a .venv above it in the same git repository, "
        "and SkillForge's own.",
        metavar="PATH",
        user_only=True,
    )
    runner: Literal["auto", "pytest", "unittest", "django", "runtests", "go", "node"] = setting(
        "auto",
        "What runs the suite. `auto` takes one for each language that has tests. `django` is "
        "`manage.py test`, `runtests` a Django project's runtests.py, and `node` the runner that "
        "package.json names.",
    )
    exclude: tuple[str, ...] = setting(
        (), "Source files to leave out of practice, as a glob from the root.", metavar="GLOB"
    )
    # What follows `--` on the command line.
    pytest_args: tuple[str, ...] = ()
