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
from pytest_skillforge.models.presets import HOSTS, Preset, preset_of
from pytest_skillforge.models.prices import has_own_prices
from pytest_skillforge.models.protocol import Model, Reply, RequestFailed, Usage
from pytest_skillforge.models.secrets import without_secrets
from pytest_skillforge.repo import Snapshot, changed_entities
from pytest_skillforge.sandbox.protocol import Access, Execution
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.repair.journal import Journal, Save, Turn
from pytest_skillforge.stages.repair.messages import Adviser, instructions, observation_of
from pytest_skillforge.stages.repair.mirror import Mirror
from pytest_skillforge.stages.repair.outside_logs import LoggedCall, Report, read_report
from pytest_skillforge.stages.repair.outside_preset import PresetRun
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
_NO_LOCAL_SKILLS = (
    "--agent-command did not run SkillForge's hook, so it got no local skill, and this evaluation "
    f"measures global ones alone. A preset delivers both: {', '.join(HOSTS)}."
)
_LOOKUP_SECONDS = 60


@dataclass(frozen=True)
class OutsideAgent:
    command: str
    task: RepairTask
    job: str
    model: Model
    settings: Settings
    mirror: Mirror
    adviser: Adviser
    store: Store

    def work(self, journal: Journal, lab: Lab, save: Save) -> Journal:
        """Run the agent once. Only its command gets the network and mounts, never the grading."""
        if preset := preset_of(self.command):
            return self._work_as(preset, journal, lab, save)
        if self.settings.budget_usd is not None or self.settings.budget_tokens is not None:
            _warn_once("The budget does not cover --agent-command. Give that agent its own limit.")
        exchange = self._exchange_files(journal, lab.snapshot)
        with lab.workspace({**self.task.start, **exchange}) as workspace:
            self.mirror.sandbox_root = workspace.root
            script = f'exec <"$SKILLFORGE_TASK"\n{self.command}'
            seconds = self.settings.attempt_minutes * 60
            execution = workspace.run(script, seconds, access=self._access(workspace.root))
            hook_log = workspace.read(_HOOK_LOG)
            report = read_report(workspace.read(_TRAJECTORY), hook_log)
            changed = workspace.changes()
        changes = {it: changed[it] for it in changed if not it.startswith(f"{_EXCHANGE}/")}
        if not (changes or report.calls):
            self._refuse_a_false_start(execution, journal, save)
        if not hook_log and self.adviser.hook and self.adviser.hook.local_skills():
            _warn_once(_NO_LOCAL_SKILLS)
        # Steps are placed in the code as handed over: the states between edits are not known.
        edited = changed_entities(self.mirror.read_start, changes, cosmetic=True)
        steps = [self._step_of(call, edited) for call in report.calls]
        self.mirror.follow(changes)
        return self._finished(journal, steps, execution, report, save)

    def _work_as(self, preset: Preset, journal: Journal, lab: Lab, save: Save) -> Journal:
        if self.settings.ray:
            raise SkillForgeError(
                f"The preset {preset.name} runs on this machine only.", "Leave out --ray."
            )
        task = self._task(journal, lab.snapshot, exchange="")
        with self.model.paying_for(self.job) as pay, lab.workspace(self.task.start) as workspace:
            self.mirror.sandbox_root = workspace.root
            run = PresetRun(preset, self.settings, self.mirror, self.adviser, workspace)
            execution, outcome = run.run(task, agent_access(self.settings))
            if outcome.usage:
                pay(Reply("", usage=outcome.usage, billed=outcome.cost))
            self.mirror.follow(run.changes())
        preset.stop_at_a_limit(outcome)
        if outcome.error and execution.exit_code == 0:
            execution = replace(execution, exit_code=1)
        # A host ends with an error when its provider fails, which says nothing about the task.
        if outcome.error or not (run.steps or self.mirror.changes):
            hint = f"If it is not logged in: {preset.host.LOGIN}"
            self._refuse_a_false_start(execution, journal, save, hint, has_begun=bool(run.steps))
        if self.mirror.changes and not run.steps:
            _warn_once(f"{preset.name} did not run its hook, so it got no local skill. Upgrade it.")
        report = Report(usage=outcome.usage or Usage(), cost=outcome.cost)
        return self._finished(journal, run.steps, execution, report, save)

    def _finished(
        self, journal: Journal, steps: list[Step], execution: Execution, report: Report, save: Save
    ) -> Journal:
        changes = self.mirror.changes
        if not steps:
            edited = changed_entities(self.mirror.read_start, changes, cosmetic=True)
            command, output = without_secrets(self.command), self._clean(execution.output)
            steps = [Step("", command, execution.exit_code, output, edited=edited)]
        is_repriced = report.usage.tokens and has_own_prices(self.settings)
        journal = replace(
            journal,
            turns=tuple(map(Turn, steps)),
            changes=changes,
            usage=report.usage,
            reported_cost=None if is_repriced else report.cost,
            ended=_ending(execution, report),
        )
        save(journal)
        return journal

    def _has_worked(self) -> bool:
        return any(it.outside_agent for it in self.store.records(TRAJECTORIES).all())

    def _access(self, root: Path) -> Access:
        paths = {"TASK": _TASK, "TRAJECTORY": _TRAJECTORY, "HOOK_LOG": _HOOK_LOG, "STORE": _STORE}
        variables = {f"SKILLFORGE_{name}": str(root / path) for name, path in paths.items()}
        variables |= {"SKILLFORGE_MODEL": self.model.name, "SKILLFORGE_JOB": self.job}
        return agent_access(self.settings) | Access(variables)

    def _task(self, journal: Journal, snapshot: Snapshot, exchange: str) -> str:
        values = {
            "statement": self.task.statement.strip() + journal.task_advice,
            "exchange": exchange,
        }
        return instructions("repair_outside", self.task, self.settings, snapshot, **values) + "\n"

    def _exchange_files(self, journal: Journal, snapshot: Snapshot) -> dict[str, bytes]:
        """The agent's input files: the task with its global skills, and a store of local ones."""
        files = {_TASK: self._task(journal, snapshot, _EXCHANGE).encode(errors="replace")}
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

    def _refuse_a_false_start(
        self,
        execution: Execution,
        journal: Journal,
        save: Save,
        hint: str = "",
        has_begun: bool = False,
    ) -> None:
        """Raise if the agent could not start or log in, which is no failure at the task."""
        # An agent that works elsewhere and stops here a second time has given up on the task.
        if not execution.exit_code or (journal.false_start and self._has_worked()):
            return
        said = one_line(self._clean(execution.output)[-250:]) or "no message"
        when = "before it had finished" if has_begun else "before it did anything"
        cause = f"--agent-command exited with {execution.exit_code} {when}: {said}"
        if execution.exit_code in _CANNOT_RUN:
            raise SkillForgeError(f"{cause}.", _MOUNT_HINT)
        save(replace(journal, false_start=True))
        raise RequestFailed(f"{cause}. {hint}" if hint and not has_begun else cause)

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
    if preset := preset_of(settings.agent_command):
        access = agent_access(settings) | Access(readable=preset.installation)
        with lab.workspace({}) as workspace:
            asking = shlex.join([*preset.program, "--version"])
            found = workspace.run(asking, _LOOKUP_SECONDS, access=replace(access, network=False))
        if found.exit_code != 0:
            said = one_line(found.output[-250:])
            raise SkillForgeError(f"{preset.name} does not start there: {said}.", _MOUNT_HINT)
        return preset.program[-1]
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
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def _ending(execution: Execution, report: Report) -> Ending:
    if execution.exit_code is None:
        return "time limit"
    return report.ended or ("agent failed" if execution.exit_code else "submitted")
