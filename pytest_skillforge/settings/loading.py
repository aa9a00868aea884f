"""Flags beat the environment, which beats `[tool.skillforge]` in `pyproject.toml`."""

import dataclasses
import difflib
import math
import os
import tomllib
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from pytest_skillforge.base import SkillForgeError, read_user_text
from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.fields import Declaration

TYPES = typing.get_type_hints(Settings)
DECLARED: dict[str, Declaration] = {
    it.name: it.metadata[Declaration] for it in dataclasses.fields(Settings) if it.metadata
}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def variable_of(name: str) -> str:
    return "SKILLFORGE_" + name.upper()


def load_settings(root: Path, flags: Mapping[str, Any]) -> Settings:
    """Read the settings. `flags` holds only what was given on the command line."""
    given = _from_pyproject(root / "pyproject.toml") | _from_environment()
    given |= {name: (value, flag_of(name)) for name, value in flags.items()}
    return Settings(**{name: _checked(name, *found) for name, found in given.items()})


def _from_pyproject(path: Path) -> dict[str, tuple[Any, str]]:
    if not path.is_file():
        return {}
    try:
        tool = tomllib.loads(read_user_text(path)).get("tool")
    except tomllib.TOMLDecodeError as error:
        raise SkillForgeError(f"{path} is not valid TOML: {error}.", "Fix that line.") from None
    table = tool.get("skillforge", {}) if isinstance(tool, dict) else {}
    if not isinstance(table, dict):
        raise SkillForgeError(
            f"tool.skillforge in {path} is not a table.", "Write it as [tool.skillforge]."
        )
    found = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in DECLARED:
            raise SkillForgeError(f"Unknown key {key!r} in [tool.skillforge].", _suggestion(name))
        if DECLARED[name].user_only:
            raise SkillForgeError(
                f"[tool.skillforge] sets {key!r}, but a repository's files may not choose "
                "endpoints, commands or what the sandbox lets in.",
                f"Remove it, and pass {flag_of(name)} or set {variable_of(name)}.",
            )
        single = _is_repeatable(name) and isinstance(value, str)
        found[name] = ([value] if single else value, f"{key!r} in [tool.skillforge]")
    return found


def _suggestion(unknown: str) -> str:
    keys = sorted(name.replace("_", "-") for name, it in DECLARED.items() if not it.user_only)
    close = difflib.get_close_matches(unknown.replace("_", "-"), keys, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Known keys: {', '.join(keys)}."


def _from_environment() -> dict[str, tuple[Any, str]]:
    found: dict[str, tuple[Any, str]] = {}
    for name, declaration in DECLARED.items():
        for variable in (declaration.also_env, variable_of(name)):
            if variable and (text := os.environ.get(variable)):
                parts = [part.strip() for part in text.split(",") if part.strip()]
                found[name] = (parts if _is_repeatable(name) else text, variable)
    return found


def _is_repeatable(name: str) -> bool:
    return typing.get_origin(TYPES[name]) is tuple


def _checked(name: str, value: Any, source: str) -> Any:
    try:
        checked = TypeAdapter(TYPES[name]).validate_python(value)
    except ValidationError as error:
        problem: str | None = error.errors()[0]["msg"]
    else:
        problem = _out_of_range(checked, DECLARED.get(name))
    if problem:
        raise SkillForgeError(f"{source} is {value!r}.", f"{problem}.")
    return checked


def _out_of_range(value: Any, declaration: Declaration | None) -> str | None:
    if declaration is None or declaration.minimum is None or value is None:
        return None
    if math.isnan(value) or value < declaration.minimum:
        return f"It should be at least {declaration.minimum:g}"
    if declaration.maximum is not None and value > declaration.maximum:
        return f"It should be at most {declaration.maximum:g}"
    return None
