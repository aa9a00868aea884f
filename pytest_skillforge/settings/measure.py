"""Measured skills: whether to probe, and for how long."""

from dataclasses import dataclass

from pytest_skillforge.settings.fields import setting


@dataclass(frozen=True, kw_only=True)
class MeasureSettings:
    measured: bool = setting(True, "Build measured skills, which need no model.")
    max_minutes: float = setting(
        10.0, "Stop probing after this long. The next run carries on.", minimum=0
    )
