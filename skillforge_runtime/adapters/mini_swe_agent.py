"""mini-swe-agent: `mini --agent-class skillforge_runtime.adapters.mini_swe_agent.SkillAgent`."""

import os
from collections.abc import Mapping
from typing import Any

from minisweagent import Environment, Model
from minisweagent.agents.default import DefaultAgent
from minisweagent.agents.interactive import InteractiveAgent

from skillforge_runtime.adapters._history import text_of, with_note
from skillforge_runtime.base.paths import find_root
from skillforge_runtime.hook.skill_hook import SkillHook

__all__ = ["InteractiveSkillAgent", "SkillAgent"]

Message = dict[str, Any]


class SkillAgent(DefaultAgent):
    """Runs commands without asking. `skillforge` holds arguments for `SkillHook`.

    By default the repository is the one that the agent works in, and the model is the agent's.
    """

    def __init__(
        self,
        model: Model,
        env: Environment,
        *,
        skillforge: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(model, env, **kwargs)
        # A container's folder is not on this machine: there, the skills are those of our own.
        folder = getattr(env.config, "cwd", "") if "Local" in type(env).__name__ else ""
        self._folder = os.path.realpath(folder or ".")
        self._hook_arguments: dict[str, Any] = {
            "repo": find_root(self._folder),
            "model": getattr(model.config, "model_name", None),
            **(skillforge or {}),
        }
        root = os.path.realpath(os.path.expanduser(self._hook_arguments["repo"]))
        if not self._folder.startswith(root + os.sep) or "Local" not in type(env).__name__:
            self._folder = root
        self._hook = SkillHook(**self._hook_arguments)
        self._unanswered: list[str] = []

    def run(self, task: str = "", **kwargs: Any) -> Message:
        self._hook = SkillHook(**self._hook_arguments)
        return super().run(task, **kwargs)

    def add_messages(self, *messages: Message) -> list[Message]:
        # Here rather than in a template, which would escape the text, cut it or run it as Jinja.
        for message in messages:
            if note := self._note_for(message):
                key = "output" if message.get("type") == "function_call_output" else "content"
                part_type = "input_text" if "type" in message else "text"
                message[key] = with_note(message.get(key), note, part_type)
        return super().add_messages(*messages)

    def _note_for(self, message: Message) -> str:
        extra = message.get("extra") or {}
        if "actions" in extra:
            self._unanswered = [action.get("command", "") for action in extra["actions"]]
        elif "raw_output" in extra and self._unanswered:
            arguments = {"command": self._unanswered.pop(0), "workdir": self._folder}
            if extra["raw_output"] or extra.get("returncode") != -1:  # else it was never run
                return self._hook.on_tool("bash", arguments, extra["raw_output"])
        elif extra.get("interrupt_type") == "UserNewTask":
            return self._hook.on_task(text_of(message.get("content")))
        elif message.get("role") == "user" and not self.messages:
            return self._hook.on_task(self.extra_template_vars.get("task", ""))
        return ""


class InteractiveSkillAgent(SkillAgent, InteractiveAgent):
    """Asks before it runs a command, as `mini` does by default."""
