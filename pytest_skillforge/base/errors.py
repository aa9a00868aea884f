"""Failures that the command line shows as a message rather than a traceback."""

import contextlib
from collections.abc import Iterator


class SkillForgeError(Exception):
    """Something the user can fix: what went wrong, and the next step."""

    def __init__(self, cause: str, next_step: str) -> None:
        super().__init__(cause, next_step)
        self.cause = cause
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.cause}\n{self.next_step}"


@contextlib.contextmanager
def os_errors(action: str, next_step: str) -> Iterator[None]:
    """Turn an `OSError` into a message that starts "Cannot <action>"."""
    try:
        yield
    except OSError as error:
        raise SkillForgeError(f"Cannot {action}: {error.strerror}.", next_step) from None
