"""What distilling an issue gave, as stored."""

from dataclasses import dataclass, field

from pytest_skillforge.base import Format


@dataclass(frozen=True)
class Site:
    """The lines that keep a lesson's rule, counted from the first of its entity, which is 1."""

    first: int
    last: int
    task: str  # what they are for, without the rule


@dataclass(frozen=True)
class Distillation:
    """An issue whose skills have been saved."""

    issue: str
    written: int
    merged: int
    refused: tuple[str, ...]
    sites: dict[str, Site] = field(default_factory=dict)  # by the skill's id


DISTILLATIONS = Format("distilled", Distillation)  # under the issue's `lesson_key`
