"""Where altered code runs, and what it may reach."""

import os
from dataclasses import dataclass
from typing import Literal

from pytest_skillforge.settings.fields import setting
from pytest_skillforge.settings.suite import SuiteSettings


@dataclass(frozen=True, kw_only=True)
class SandboxSettings(SuiteSettings):
    sandbox: Literal["auto", "bwrap", "docker", "local"] = setting(
        "auto",
        "Where altered code runs. `local` is a throwaway copy with no isolation.",
        user_only=True,
    )
    jobs: int = setting(min(os.cpu_count() or 1, 8), "Test runs at a time.", minimum=1)
    pass_env: tuple[str, ...] = setting(
        (), "Let a variable into the sandbox.", metavar="NAME", user_only=True
    )
    mount: tuple[str, ...] = setting(
        (), "Let a file, folder or socket into the sandbox.", metavar="PATH", user_only=True
    )
    allow_network: bool = setting(False, "Let the sandbox use the network.", user_only=True)
    memory_mb: int = setting(4096, "Memory limit for one test run or command.", minimum=64)
    image: str | None = setting(
        None, "A Docker image that can run the suite.", metavar="NAME", user_only=True
    )
    dockerfile: str | None = setting(
        None, "A Dockerfile to build that image from.", metavar="PATH", user_only=True
    )
    base_image: str | None = setting(
        None,
        "The base of the image that SkillForge builds. Default: python:X.Y-slim.",
        metavar="NAME",
        user_only=True,
    )
    ray: str | None = setting(
        None, "Run tests and commands on this Ray cluster.", metavar="ADDRESS", user_only=True
    )
