"""The hook as an arm's agent meets it."""

import re
from collections.abc import Sequence

from pytest_skillforge.evaluate.check_command import COMMAND
from skillforge_runtime.hook import InMemoryHook, format_skill
from skillforge_runtime.search import Match
from skillforge_runtime.skills import Skill

_OUR_EXECUTABLE = re.compile(rf"`[^`\n]*/{COMMAND}'? check")


class ArmHook(InMemoryHook):
    """Names `check` as the sandbox knows it."""

    def on_command(self, command: str, output: str = "") -> str:
        return _OUR_EXECUTABLE.sub(f"`{COMMAND} check", super().on_command(command, output))


class ControlHook(ArmHook):
    """Shows, in place of each skill, the one nearest in length among `unrelated`."""

    unrelated: Sequence[Skill] = ()
    _swapped: tuple[Match | None, ...] = ()  # for each skill that was chosen

    def on_task(self, task: str) -> str:
        return self._with_substitutes(super().on_task(task))

    def on_command(self, command: str, output: str = "") -> str:
        return self._with_substitutes(super().on_command(command, output))

    def shown(self) -> list[Match]:
        return [it for it in self._swapped if it]

    def _with_substitutes(self, text: str) -> str:
        chosen = super().shown()
        files = {it.entity.path for it in chosen}
        for match in chosen[len(self._swapped) :]:
            wording, used = _wording(match), {it.skill.id for it in self.shown()}
            others = (it for it in self.unrelated if it.entity.path not in files)
            candidates = [Match(it, "fresh", it.entity) for it in others if it.id not in used]
            gaps = {abs(len(_wording(it)) - len(wording)): it for it in candidates}
            substitute = gaps[min(gaps)] if gaps else None
            text = text.replace(wording, _wording(substitute) if substitute else "", 1)
            self._swapped += (substitute,)
        return text


def _wording(match: Match) -> str:
    return format_skill(match).rstrip("\n")
