"""`--agent-command HOST`: an agent host in the sandbox, with the built-in agent's hook."""

import os
import re
import shlex
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_skillforge.lab.protocol import Workspace
from pytest_skillforge.models.presets import Preset, prepare, read_left_file
from pytest_skillforge.models.presets.protocol import HostResult
from pytest_skillforge.repo import Changes
from pytest_skillforge.sandbox.protocol import Access, Execution
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.repair.messages import Adviser, observation_of
from pytest_skillforge.stages.repair.mirror import Mirror
from pytest_skillforge.stages.repair.outside_logs import LoggedCall
from pytest_skillforge.stages.repair.outside_relay import relay
from pytest_skillforge.stages.repair.records import Step

_TOKEN = re.compile(r"[\w.~+/-]{24,}")


@dataclass
class PresetRun:
    preset: Preset
    settings: Settings
    mirror: Mirror
    adviser: Adviser
    workspace: Workspace
    steps: list[Step] = field(default_factory=list)
    _secrets: list[str] = field(default_factory=list)

    def run(self, task: str, access: Access) -> tuple[Execution, HostResult]:
        preset = self.preset
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
            job = preset.job(self.settings, Path(name).resolve())
            with relay(preset.name, job.folder, self._on_event) as hook:
                start = preset.host.agent(job, hook)
                logins = prepare(start, job.folder)
                self._secrets = [it for path in logins for it in _tokens_in(path)]
                (job.folder / "task").write_bytes(task.encode(errors="replace"))
                own = {it: os.environ[it] for it in os.environ if re.fullmatch(start.passed, it)}
                # A SkillForge hook that the repository commits finds no store there, so is silent.
                silencing = {"SKILLFORGE_STORE": str(job.folder / "no-store")}
                variables = {**own, **start.variables, **silencing}
                needed = Access(variables, preset.installation, (job.folder, *logins))
                folder = shlex.quote(str(job.folder))
                command = shlex.join([*job.program, *start.arguments])
                execution = self.workspace.run(
                    f"{command} <{folder}/task >{folder}/output",
                    self.settings.attempt_minutes * 60,
                    access=access | needed,
                )
            output = f"{execution.output}\n{read_left_file(job.folder / 'output')}"
            outcome = preset.outcome(output, job)
        return (
            replace(execution, output=self._clean(outcome.error or outcome.text or output)),
            replace(outcome, error=self._clean(outcome.error)),
        )

    def changes(self) -> Changes:
        """What the agent has changed, but for files into which it copied its login."""
        secrets = [it.encode() for it in self._secrets]
        changes = self.workspace.changes().items()
        return {path: new for path, new in changes if not any(it in (new or b"") for it in secrets)}

    def _on_event(self, kind: str, call: LoggedCall) -> str:
        hook = self.adviser.hook
        if hook and kind in ("compacted", "cleared"):
            hook.reset()
        if kind != "tool":  # the task already holds its skills
            return ""
        mirror, output = self.mirror, self._clean(call.output)
        edited = mirror.follow(self.changes())
        text, shown = "", []
        if hook:
            earlier, arguments = len(hook.shown()), mirror.localised_arguments(call.arguments)
            text = hook.on_tool(call.tool, arguments, mirror.localised(call.output))
            shown = hook.shown()[earlier:]
        touches = mirror.touches(call.tool, call.arguments, call.output)
        command = self._clean(call.command)
        read, skills = mirror.entities(touches, "read", "search"), (it.skill.id for it in shown)
        self.steps.append(Step("", command, None, output, read, edited, tuple(skills)))
        return text.strip()

    def _clean(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[login]")
        return observation_of(text, self.settings.output_chars)


def _tokens_in(login: Path) -> list[str]:
    """The parts of a login file that look like a key or a token."""
    words = _TOKEN.findall(login.read_text(encoding="utf-8", errors="replace"))
    return [word for word in words if re.search(r"\d", word)]
