"""Failures that the command line shows as a message rather than a traceback."""


class SkillForgeError(Exception):
    """Something the user can fix: what went wrong, and the next step."""

    def __init__(self, cause: str, next_step: str) -> None:
        super().__init__(cause, next_step)
        self.cause = cause
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.cause}\n{self.next_step}"
