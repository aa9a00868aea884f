"""How a setting is declared. Its flag, variable and `pyproject.toml` key follow from its name."""

import dataclasses
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")

LONGEST_WAIT = 7 * 24 * 3600  # seconds; much more overflows the timers of the system


@dataclass(frozen=True)
class Declaration:
    help: str
    metavar: str | None = None
    minimum: float | None = None
    maximum: float | None = None
    user_only: bool = False  # a repository's files may not set it: endpoints, commands, the sandbox
    also_env: str | None = None


def setting(default: T, help: str, **options: Any) -> T:
    """Declare a field of a settings section. `options` are the fields of `Declaration`."""
    return dataclasses.field(default=default, metadata={Declaration: Declaration(help, **options)})
