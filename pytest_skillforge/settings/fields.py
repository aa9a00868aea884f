"""How a setting is declared. Its flag, variable and `pyproject.toml` key follow from its name."""

import dataclasses
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")

LONGEST_WAIT = 7 * 24 * 3600  # seconds; much more overflows the timers of the system


@dataclass(frozen=True)
class Declaration:
    help: str
    metavar: str | None
    minimum: float | None
    maximum: float | None
    user_only: bool
    also_env: str | None


def setting(
    default: T,
    help: str,
    *,
    metavar: str | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
    user_only: bool = False,
    also_env: str | None = None,
) -> T:
    """Declare a field of a settings section.

    `user_only` keeps it out of a repository's files: endpoints, commands, holes in the sandbox.
    """
    declaration = Declaration(help, metavar, minimum, maximum, user_only, also_env)
    return dataclasses.field(default=default, metadata={"declaration": declaration})


def declaration_of(field: dataclasses.Field[Any]) -> Declaration | None:
    return field.metadata.get("declaration")
