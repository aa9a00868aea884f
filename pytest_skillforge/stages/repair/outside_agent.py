"""`--agent-command`: the user's own agent, in a sandbox with the network and what they name."""

import functools
import logging
import os
import shlex
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_skillforge.base import SkillForgeError, Store
from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.models.backend import one_line
from pytest_skillforge.models.protocol import RequestFailed
from pytest_skillforge.models.secrets import without_secrets
from pytest_skillforge.repo import Snapshot, changed_entities
from pytest_skillforge.sandbox.protocol import Access, Execution
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.repair.journal import Journal, Save, Turn
from pytest_skillforge.stages.repair.messages import Adviser, instructions, observation_of
from pytest_skillforge.stages.repair.mirror import Mirror
from pytest_skillforge.stages.repair.outside_logs import LoggedCall, Report, read_report
from pytest_skillforge.stages.repair.records import TRAJECTORIES, Ending, RepairTask, Step
from skillforge_runtime.base import EntityId
from skillforge_runtime.touches import parse_script, unwrapped

log = logging.getLogger(__name__)

_EXCHANGE = ".skillforge-agent"
_TASK = f"{_EXCHANGE}/task.md"
_TRAJECTORY = f"{_EXCHANGE}/trajectory.json"
_HOOK_LOG = f"{_EXCHANGE}/hook.jsonl"
_STORE = f"{_EXCHANGE}/store"
_CANNOT_RUN = (126, 127)
_MOUNT_HINT = (
    "Name the program by its full path, and let its installation into the sandbox with "
    "--agent-mount."
)
_LOOKUP_SECONDS = 60


@dataclass(frozen=True)
class OutsideAgent:
    command: str
    task: RepairTask
    job: str
    model_name: str
    settings: Settings
    mirror: Mirror
    adviser: Adviser
    store: Store

    def work(self, journal: Journal, lab: Lab, save: Save) -> Journal:
        """Run the agent once. Only its command gets the network and mounts, never the grading."""
        if self.settings.budget_usd is not None or self.settings.budget_tokens is not None:
            _warn_once_of_the_budget()
        exchange = self._exchange_files(journal, lab.snapshot)
        with lab.workspace({**self.task.start, **exchange}) as workspace:
            self.mirror.sandbox_root = workspace.root
            script = f'exec <"$SKILLFORGE_TASK"\n{self.command}'
            seconds = self.settings.attempt_minutes * 60
            execution = workspace.run(script, seconds, access=self._access(workspace.root))
            report = read_report(workspace.read(_TRAJECTORY), workspace.read(_HOOK_LOG))
            changed = workspace.changes()
        changes = {it: changed[it] for it in changed if not it.startswith(f"{_EXCHANGE}/")}
        # An agent that works elsewhere and stops here a second time has given up on the task.
        if not (changes or report.calls or (journal.false_start and self._has_worked())):
            try:
                self._refuse_a_false_start(execution)
            except RequestFailed:
                save(replace(journal, false_start=True))
                raise
        # Steps are placed in the code as handed over: the states between edits are not known.
        edited = changed_entities(self.mirror.read_start, changes, cosmetic=True)
        steps = [self._step_of(call, edited) for call in report.calls]
        self.mirror.follow(changes)
        if not steps:
            output = self._clean(execution.output)
            command = without_secrets(self.command)
            steps = [Step("", command, execution.exit_code, output, edited=edited)]
        journal = replace(
            journal,
            turns=tuple(map(Turn, steps)),
            changes=self.mirror.changes,
            usage=report.usage,
            reported_cost=report.cost,
            ended=_ending(execution, report),
        )
        save(journal)
        return journal

    def _has_worked(self) -> bool:
        return any(it.outside_agent for it in self.store.records(TRAJECTORIES).all())

    def _access(self, root: Path) -> Access:
        paths = {"TASK": _TASK, "TRAJECTORY": _TRAJECTORY, "HOOK_LOG": _HOOK_LOG, "STORE": _STORE}
        variables = {f"SKILLFORGE_{name}": str(root / path) for name, path in paths.items()}
        variables |= {"SKILLFORGE_MODEL": self.model_name, "SKILLFORGE_JOB": self.job}
        return agent_access(self.settings) | Access(variables)

    def _exchange_files(self, journal: Journal, snapshot: Snapshot) -> dict[str, bytes]:
        """The agent's input files: the task with its global skills, and a store of local ones."""
        statement = self.task.statement.strip() + journal.task_advice
        values = {"statement": statement, "exchange": _EXCHANGE}
        task = instructions("repair_outside", self.task, self.settings, snapshot, **values)
        files = {_TASK: f"{task}\n".encode(errors="replace")}
        skills = self.adviser.hook.local_skills() if self.adviser.hook else []
        if skills:
            with tempfile.TemporaryDirectory(dir=self.mirror.folder.parent) as name:
                library = SkillLibrary(Store(Path(name)), self.mirror.folder)
                with library.changing() as draft:
                    # Already chosen for this model, whatever name the agent's hook knows it by.
                    draft.skills = {skill.id: skill._replace(model=None) for skill in skills}
                for path in filter(Path.is_file, library.folder.rglob("*")):
                    files[f"{_STORE}/{path.relative_to(name).as_posix()}"] = path.read_bytes()
        return files

    def _refuse_a_false_start(self, execution: Execution) -> None:
        """Raise if the agent could not start or log in, which is no failure at the task."""
        said = one_line(self._clean(execution.output)[-250:]) or "no message"
        cause = f"--agent-command exited with {execution.exit_code} before it did anything: {said}"
        if execution.exit_code in _CANNOT_RUN:
            raise SkillForgeError(f"{cause}.", _MOUNT_HINT)
        if execution.exit_code:
            raise RequestFailed(cause)

    def _step_of(self, call: LoggedCall, edited: tuple[EntityId, ...]) -> Step:
        touches = self.mirror.touches(call.tool, call.arguments, call.output)
        aimed_at = self.mirror.entities(touches, "edit")
        return Step(
            self._clean(call.thought),
            self._clean(call.command),
            call.exit_code,
            self._clean(call.output),
            read=self.mirror.entities(touches, "read", "search"),
            edited=tuple(entity for entity in edited if entity in aimed_at),
            skills=tuple(map(self._clean, call.skills)),
        )

    def _clean(self, text: str) -> str:
        return observation_of(text, self.settings.output_chars)


def find_agent(lab: Lab, settings: Settings) -> str:
    """Where the command's first program is, as the agent would find it. Running it could cost."""
    commands = (it for pipeline in parse_script(settings.agent_command or "") for it in pipeline)
    program = next((words[0] for it in commands if (words := unwrapped(it.words)[0])), "")
    # The parser marks a variable's name with NUL on both sides.
    pieces = enumerate(program.split("\0"))
    word = "".join(f'"${piece}"' if at % 2 else shlex.quote(piece) for at, piece in pieces)
    with lab.workspace({}) as workspace:
        found = workspace.run(f"command -v {word}", _LOOKUP_SECONDS, access=agent_access(settings))
    if found.exit_code != 0:
        raise SkillForgeError(f"The sandbox has no program {word}.", _MOUNT_HINT)
    return one_line(found.output)


def agent_access(settings: Settings) -> Access:
    """The network, and the variables and paths that the user named."""
    for name in settings.agent_env:
        if name not in os.environ:
            raise SkillForgeError(
                f"--agent-env names {without_secrets(name.partition('=')[0])}, which is not set.",
                "Export the variable, and give its name alone.",
            )
    paths = tuple(Path(path).expanduser().absolute() for path in settings.agent_mount)
    for path in paths:
        if not path.exists():
            raise SkillForgeError(
                f"--agent-mount names {path}, which does not exist.", "Check the path."
            )
    return Access({name: os.environ[name] for name in settings.agent_env}, paths, network=True)


@functools.cache
def _warn_once_of_the_budget() -> None:
    log.warning("The budget does not cover --agent-command. Give that agent a limit of its own.")


def _ending(execution: Execution, report: Report) -> Ending:
    if execution.exit_code is None:
        return "time limit"
    return report.ended or ("agent failed" if execution.exit_code else "submitted")
