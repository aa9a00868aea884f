"""What either agent is told: its instructions, the output of commands, and the hook's advice."""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pytest_skillforge.base import clipped
from pytest_skillforge.languages.registry import main_language
from pytest_skillforge.models.backend import encodable
from pytest_skillforge.models.secrets import without_secrets
from pytest_skillforge.prompts import render
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.runners.combined import part_for
from pytest_skillforge.runners.registry import runner_arguments, runner_for
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.repair.mirror import Mirror
from pytest_skillforge.stages.repair.records import RepairTask
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.hook import InMemoryHook

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
# A large suite's rows of dots would fill what the agent may see.
_PROGRESS = re.compile(r"^[.sx]+ +\[ *\d+%\]\n", re.MULTILINE)
_MOST_FOLDERS = 4


def instructions(
    template: str, task: RepairTask, settings: Settings, snapshot: Snapshot, **values: str
) -> str:
    runner = runner_for(snapshot, settings)
    if task.fail_to_pass:
        runner = part_for(runner, task.fail_to_pass[0].path)
    sources = list(filter(FileRoles(snapshot, runner=runner).is_source, snapshot.paths))
    extensions = Counter(posixpath.splitext(it)[1] for it in sources)
    return render(
        template,
        language=main_language(sources).name,
        extension=max(runner.extensions, key=extensions.__getitem__),
        turns=settings.max_steps,
        output_chars=settings.output_chars,
        source=_source_places(sources),
        hidden_tests=bool(task.hidden),
        # With the user's arguments, or an agent would run the tests that they left out.
        test_command=runner.suite_command(runner_arguments(settings, snapshot.root)),
        example_command=runner.example_command(runner_arguments(settings, snapshot.root)),
        **values,
    )


def _source_places(sources: Sequence[str]) -> str:
    """Where the example searches. A search of `.` would mostly match the installed packages."""
    tops = Counter(path.split("/")[0] for path in sources)
    return shlex.join(top for top, _ in tops.most_common(_MOST_FOLDERS)) or "."


def observation_of(output: str, limit: int) -> str:
    """Output that is fit to send and to store."""
    text = _TERMINAL_CODES.sub("", without_secrets(encodable(output)))
    return clipped(_PROGRESS.sub("", text).rstrip(), limit)


class Advice(NamedTuple):
    text: str = ""
    skills: tuple[str, ...] = ()


class Adviser:
    """Gets the hook's text for a task or a command, and the skills in it. Empty without a hook."""

    def __init__(self, hook: InMemoryHook | None, mirror: Mirror) -> None:
        self.hook = hook
        self._mirror = mirror
        if hook:
            hook.work_in(mirror.folder)

    def on_task(self, statement: str) -> Advice:
        return self._asked(lambda hook: hook.on_task(statement))

    def on_command(self, command: str, output: str) -> Advice:
        local = self._mirror.localised
        return self._asked(lambda hook: hook.on_command(local(command), local(output)))

    def _asked(self, ask: Callable[[InMemoryHook], str]) -> Advice:
        if self.hook is None:
            return Advice()
        earlier = len(self.hook.shown())
        text = ask(self.hook)
        return Advice(text, tuple(match.skill.id for match in self.hook.shown()[earlier:]))
