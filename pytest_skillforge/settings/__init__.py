"""Every setting, in sections. A stage takes the section that it needs; `Settings` is them all."""

from dataclasses import dataclass

from pytest_skillforge.settings.fields import setting
from pytest_skillforge.settings.model import ModelSettings
from pytest_skillforge.settings.practice import MeasureSettings, PracticeSettings
from pytest_skillforge.settings.repair import RepairSettings
from pytest_skillforge.settings.sandbox import SandboxSettings


@dataclass(frozen=True, kw_only=True)
class Settings(RepairSettings, PracticeSettings, MeasureSettings, ModelSettings, SandboxSettings):
    max_stale: float = setting(
        0.2, "The share of stale skills, 0 to 1, that --check allows.", minimum=0, maximum=1
    )
