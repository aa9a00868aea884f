"""`SkillHook`: the runtime's public face."""

import os
import threading
from collections.abc import Callable, Mapping

from skillforge_runtime.base.limits import CHARACTER_LIMIT, GLOBAL_SKILLS, SECONDS_A_TASK_WAITS
from skillforge_runtime.base.paths import store_for_hook
from skillforge_runtime.codemap.code_map import CodeMap
from skillforge_runtime.hook.delivery import Delivery
from skillforge_runtime.search.index import SkillIndex
from skillforge_runtime.search.manifest import is_failure
from skillforge_runtime.search.ranking import Audience


class Hook:
    """Guards a `Delivery`: one call at a time, and no exception reaches the agent."""

    def __init__(self, delivery: Delivery) -> None:
        self._delivery = delivery
        self._lock = threading.Lock()

    def on_task(self, task: str) -> str:
        """The global skills that bear on a task, then pointers to its code."""
        return self._guarded(lambda: self._delivery.for_task(_text(task)))

    def on_command(self, command: str, output: str = "") -> str:
        """The local skills for what a shell command read, searched, changed or failed in."""
        return self._observed(lambda: self._delivery.for_command(_text(command), _text(output)))

    def on_file(self, path: str | os.PathLike[str], lines: tuple[int, int] | None = None) -> str:
        """The local skills for a file, or for its lines from first to last, counted from 1."""
        return self._observed(lambda: self._delivery.for_file(os.fspath(path), lines))

    def on_tool(self, name: str, arguments: Mapping[str, object], output: str = "") -> str:
        """The local skills for a call of any tool, after it has run."""
        return self._observed(lambda: self._delivery.for_tool(name, arguments, _text(output)))

    def reset(self) -> None:
        """Show skills again: call it when the conversation has been compacted."""
        with self._lock:
            self._delivery.conversation.forget()

    def _observed(self, answer: Callable[[], str]) -> str:
        return self._guarded(self._delivery.for_early_task) + self._guarded(answer)

    def _guarded(self, answer: Callable[[], str]) -> str:
        with self._lock:
            try:
                return answer()
            except BaseException as error:
                if not is_failure(error):
                    raise
                self._delivery.warn_of_failure(error)
                return ""


class SkillHook(Hook):
    """The skills of a repository, for one conversation with an agent.

    Each `on_` method returns text ready to append, or `""`, and shows a skill once. The methods
    are thread-safe and raise nothing: failures go to the logger `skillforge_runtime`.

    Args:
        repo: The root of the repository.
        model: The agent's model. Learned skills serve only the model that made them.
        k: The most global skills and pointers for one task, together.
        global_skills: Whether tasks get skills and pointers.
        local_skills: Whether commands, files and tool calls get skills.
        other_models: Whether to serve the skills that other models learned.
        store: The folder that holds `skills/`, if it is not `.skillforge` in the repository.
    """

    def __init__(
        self,
        repo: str | os.PathLike[str],
        model: str | None = None,
        *,
        k: int = GLOBAL_SKILLS,
        global_skills: bool = True,
        local_skills: bool = True,
        other_models: bool = False,
        store: str | os.PathLike[str] | None = None,
    ) -> None:
        root = os.path.realpath(os.path.expanduser(repo))
        if not os.path.isdir(root):
            raise NotADirectoryError(f"{root} is not a folder. Pass the root of the repository.")
        if not isinstance(k, int) or k < 0:
            raise ValueError(f"k is the most skills for one task, 0 or more, not {k!r}.")
        if not isinstance(model, str | None):
            raise TypeError(f"model is the name of the agent's model, not {type(model).__name__}.")
        store = os.path.realpath(store or store_for_hook(root))
        delivery = Delivery(
            root,
            SkillIndex.at(store, root),
            Audience(model, other_models),
            k=k if global_skills else 0,
            local_skills=local_skills,
            log_store=store,
            on_warning=log_warning,
            code_map=CodeMap(root, store, wait=SECONDS_A_TASK_WAITS),
        )
        super().__init__(delivery)
        if not os.path.isdir(store):
            self._delivery.warn(f"{store} holds no skills. `skillforge-synth run` makes them.")


def _text(value: object) -> str:
    """Agents pass on what `subprocess` gave them, which may be bytes or None."""
    if isinstance(value, bytes):
        if len(value) > 2 * CHARACTER_LIMIT:
            value = value[:CHARACTER_LIMIT] + value[-CHARACTER_LIMIT:]
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def log_warning(message: str) -> None:
    import logging

    logging.getLogger("skillforge_runtime").warning("%s", message)
