"""What every sandbox offers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Execution:
    """A command that failed is a result. A sandbox that cannot start is a `SkillForgeError`."""

    exit_code: int | None  # None after a timeout
    output: str  # stdout and stderr together, bounded, with a mark where it was cut
    seconds: float
