"""What the hook adds to a conversation, and which skills that shows."""

from collections.abc import Callable
from typing import NamedTuple

from pytest_skillforge.stages.repair.mirror import Mirror
from skillforge_runtime.hook import InMemoryHook


class Advice(NamedTuple):
    text: str = ""
    skills: tuple[str, ...] = ()


class Adviser:
    """Without a hook it has nothing to say."""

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
