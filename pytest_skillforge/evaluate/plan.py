"""What an evaluation was asked to do, and where it keeps its work."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.base import Store, digest
from pytest_skillforge.evaluate.arms import Arm
from pytest_skillforge.evaluate.records import TaskSource
from skillforge_runtime.base import prepare_store

STAGE = "eval"


@dataclass(frozen=True)
class EvalPlan:
    source: TaskSource
    split: str | None  # a revision or a date, as given
    task_file: Path | None
    statements: Path | None
    arms: tuple[Arm, ...]  # the control first
    repeats: int
    max_tasks: int | None
    max_fix_lines: int
    base: str | None = None  # a revision that stands in for every base_commit of the task file
    python_for: tuple[str, ...] = ()  # each VERSION=PATH
    trace_only: tuple[str, ...] = ()  # the part of the suite that the trace covers; empty for all


@dataclass(frozen=True)
class Folders:
    """Where an evaluation stores its work: practice and attempts apart from the user's skills."""

    root: Path

    @property
    def top(self) -> Path:
        return Store.of(self.root).folder / STAGE

    @property
    def attempts(self) -> Store:
        return Store(self.top / "attempts")

    @property
    def traces(self) -> Path:
        return self.top / "traces"

    def practice(self, split: str | None, author: str | None, *, held_out: bool = False) -> Store:
        """The store for a model's practice; without an author, for the measured skills."""
        name = (split or "tree")[:12]
        if author:
            name += f"-{digest(author, length=8)}" + ("-held-out" if held_out else "")
        return Store(self.top / name)

    def stores(self) -> list[Store]:
        """Every store so far: that of the attempts, and one for each practice."""
        return [Store(folder) for folder in sorted(self.top.glob("*")) if folder.is_dir()]

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        with Store(self.top).writing():
            # The main store's .gitignore is what keeps all of this out of git.
            prepare_store(Store.of(self.root).folder)
            yield

    def results(self, evaluation: str) -> Path:
        return self.top / "results" / evaluation
