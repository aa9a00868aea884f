"""Every setting, in sections. A stage takes the section that it needs; `Settings` is them all."""

from dataclasses import dataclass

from pytest_skillforge.settings.measure import MeasureSettings
from pytest_skillforge.settings.model import ModelSettings
from pytest_skillforge.settings.practice import PracticeSettings
from pytest_skillforge.settings.repair import RepairSettings
from pytest_skillforge.settings.sandbox import SandboxSettings


@dataclass(frozen=True, kw_only=True)
class Settings(RepairSettings, PracticeSettings, MeasureSettings, ModelSettings, SandboxSettings):
    pass
