"""One conversation's skills: chosen, fitted to the budgets, worded and logged."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from skillforge_runtime.base.limits import (
    CHARACTER_LIMIT,
    CONVERSATION_BUDGET,
    GLOBAL_SKILLS,
    NEAR_A_TASK,
    cut,
)
from skillforge_runtime.codemap.pointer import Pointer
from skillforge_runtime.hook.conversation import EDITED, Conversation
from skillforge_runtime.hook.log import append_to_call_log, append_to_log
from skillforge_runtime.hook.pointers import beside_skills, entities_near, tell_pointers
from skillforge_runtime.search.index import SkillIndex
from skillforge_runtime.search.manifest import is_failure
from skillforge_runtime.search.ranking import (
    EVERY_SKILL,
    Audience,
    Choice,
    FreshnessCheck,
    Match,
    best_matches,
)
from skillforge_runtime.search.readers import IndexReader
from skillforge_runtime.skills.skill import Skill, pack, unpack

if TYPE_CHECKING:
    from skillforge_runtime.codemap.code_map import CodeMap
    from skillforge_runtime.hook.local_skills import LocalSkillFinder
    from skillforge_runtime.hook.parse_cache import ParseCache
    from skillforge_runtime.touches.touch import Touch

# In characters.
TASK_BUDGET = 6_000
OBSERVATION_BUDGET = 4_500
_MOST_LOGGED = 20
_NO_MODEL = "The hook was not told the model"
# The text is worded as facts about the project, since hosts may treat commands as prompt
# injection, and adds no angle brackets, which Gemini CLI escapes.
TASK_HEADING = "\n\nNotes on this repository that may bear on the task (from SkillForge):\n"
CODE_HEADING = "\n\nNotes on the code just touched (from SkillForge):\n"


def format_skill(match: Match) -> str:
    skill = match.skill
    labels: list[str] = [skill.origin]
    if skill.verified:
        labels.append("verified")
    if match.freshness == "drifted":
        labels.append("drifted: the code has changed since this was written")
    # The label gives the path, so a related entity in the same file need not repeat it.
    same_file = f"Related: {match.entity.path}::"
    lines = skill.text.strip().replace(same_file, "Related: ").splitlines()
    # Indented, so that no line of a skill can pass for another skill's label.
    text = "\n  ".join(lines)
    return f"- {match.entity} ({', '.join(labels)})\n  {text}\n"


class Delivery:
    """Answers each event with text. Its callers handle locking and errors."""

    def __init__(
        self,
        root: str,
        index: SkillIndex,
        audience: Audience,
        *,
        k: int,
        local_skills: bool,
        log_store: str | None,
        on_warning: Callable[[str], None] | None = None,
        conversation: Conversation | None = None,
        reply_limit: int = sys.maxsize,
        parse_cache: "ParseCache | None" = None,
        code_map: "CodeMap | None" = None,
        pointers: bool = True,
        host: str = "",
    ) -> None:
        self._host = host
        self.code_map = code_map
        self._pointers = 0 if not pointers else GLOBAL_SKILLS if k >= EVERY_SKILL else k
        self.pointed_at: list[str] = []
        self._early_task = ""  # asked before the map was built
        self.workspace = root
        self.conversation = conversation or Conversation()
        self.history: list[Match] = []
        self._root = root
        self._index = index
        self._audience = audience
        self._k = k
        self._local_skills = local_skills
        self._log_store = log_store
        self._on_warning = on_warning
        self._reply_limit = reply_limit
        self._parse_cache = parse_cache
        # Someone who asks for more skills than the default means to make room for them.
        self._task_budget = min(TASK_BUDGET * max(k, GLOBAL_SKILLS) // GLOBAL_SKILLS, reply_limit)
        self._conversation_budget = CONVERSATION_BUDGET + self._task_budget - TASK_BUDGET

    def for_task(self, task: str) -> str:
        with self._recorded("task", {}, task):
            return self._deliver("task", *self._choose(task), TASK_HEADING, self._task_budget)

    def for_early_task(self) -> str:
        """The pointers of a task that came while the map was being built, once it is."""
        if not (self._early_task and self.code_map and self.code_map.is_built()):
            return ""
        return self.for_task(self._early_task)

    def hold_for_task(self, task: str) -> None:
        """Choose now and say later, for a host that takes no text at this point."""
        choice, pointers = self._choose(task)
        self.conversation.waiting = bool(choice.matches or pointers)
        if not self.conversation.waiting and self._k:
            self._log("task", shown=[], withheld=choice.withheld)

    def for_held_task(self) -> str:
        """What was chosen for the latest task, as the skills and the code are now."""
        conversation = self.conversation
        conversation.waiting = False
        ids = [it.id for it in unpack(conversation.task_skills.encode() or b"[]")]
        found = self._index.read(
            lambda reader: [it for id in ids for it in reader.text_search.with_id(id)]
        )
        skills = filter(self._audience.is_served_by, (unpack(it)[0] for it in found))
        matches = [Match(skill, *self._checker.check(skill)) for skill in skills]
        stale = {match.skill.id: "stale" for match in matches if match.freshness == "stale"}
        choice = Choice([match for match in matches if match.skill.id not in stale], stale)
        pointers = [it for it in map(Pointer, conversation.task_pointers) if it.confirm(self._root)]
        with self._recorded("task", {}, ""):
            return self._deliver("task", choice, pointers, TASK_HEADING, self._task_budget)

    def for_tool(
        self,
        name: str,
        arguments: Mapping[str, object],
        output: str,
        cwd: str | None = None,
        reply_so_far: int = 0,
    ) -> str:
        from skillforge_runtime.touches.detect import touches_of_tool

        with self._recorded(name, arguments, output):
            touches = touches_of_tool(self.workspace, name, arguments, output, cwd)
            command = str(arguments.get("command") or arguments.get("cmd") or "") if touches else ""
            return self._for_touches(touches, command, reply_so_far, cwd)

    def for_command(self, command: str, output: str) -> str:
        from skillforge_runtime.touches.detect import touches_of_command

        with self._recorded("bash", {"command": command}, output):
            return self._for_touches(touches_of_command(self.workspace, command, output), command)

    def for_file(self, path: str, lines: tuple[int, int] | None) -> str:
        from skillforge_runtime.touches.detect import resolve_path
        from skillforge_runtime.touches.touch import Touch

        with self._recorded("file", {"path": path, "lines": lines}, ""):
            resolved = resolve_path(self.workspace, path)
            ends = sorted((lines[0] or 1, lines[-1] or sys.maxsize)) if lines else None
            spans = ((ends[0], ends[1]),) if ends else None
            return self._for_touches([Touch(resolved, spans, "read")] if resolved else [])

    def local_skills(self) -> list[Skill]:
        skills = self._index.read(lambda reader: reader.every_local_skill())
        return list(filter(self._audience.is_served_by, skills)) if self._local_skills else []

    def warn(self, message: str) -> None:
        """Log a warning, once for each conversation."""
        if message not in self.conversation.warned:
            self.conversation.warned.add(message)
            self._log("warning", message=message)
            if self._on_warning:
                self._on_warning(message)

    def warn_of_failure(self, error: BaseException) -> None:
        self.warn(f"The hook failed and added nothing: {type(error).__name__}: {error!s:.200}")

    @cached_property
    def _checker(self) -> FreshnessCheck:
        if self._parse_cache:
            return self._parse_cache
        from skillforge_runtime.skills.freshness import FreshnessChecker

        return FreshnessChecker(self._root)

    @cached_property
    def _local_finder(self) -> "LocalSkillFinder":
        from skillforge_runtime.hook.local_skills import LocalSkillFinder

        outline = self._parse_cache.outline if self._parse_cache else None
        return LocalSkillFinder(self._root, self._checker, self._audience, outline)

    def _choose(self, task: str) -> tuple[Choice, list[Pointer]]:
        if not self._k:
            return Choice([], {}), []
        found = self._ask_the_map(task)
        near = None if found is None else entities_near(found)

        def choose(reader: IndexReader) -> Choice:
            self._warn_about(reader)
            checker, audience = self._checker, self._audience
            return best_matches(reader, checker, audience, task, ["global"], self._k, near=near)

        choice = self._index.read(choose)
        entities: list[str] = [match.entity for match in choice.matches]
        pointers = beside_skills(found or [], entities, self._pointers)
        # A turn such as "yes, go on" matches nothing and leaves the task as it was.
        if entities or pointers:
            self.conversation.start_task(
                {*entities, *(it.entity for it in pointers)},
                pack(match.skill for match in choice.matches).decode() if entities else "",
                [it.stored for it in pointers],
            )
        return choice, pointers

    def _ask_the_map(self, task: str) -> list[Pointer] | None:
        """None without a map. While it is being built, it has found nothing yet."""
        self._early_task = ""
        if self.code_map is None:
            return None
        try:
            pointers = self.code_map.pointers(task, max(self._pointers, NEAR_A_TASK))
            self.code_map.start_due_update()
        except BaseException as error:
            if not is_failure(error):
                raise
            self.warn(f"The code map failed: {type(error).__name__}: {error!s:.200}")
            return None
        self._early_task = task if self.code_map.is_building else ""
        return pointers

    def _for_touches(
        self,
        touches: "Sequence[Touch]",
        command: str = "",
        reply_so_far: int = 0,
        cwd: str | None = None,
    ) -> str:
        if not (touches and self._local_skills):
            return ""
        notice = self._edit_notice(touches, command, cwd or self._root)
        skills = self._skills_for(touches, reply_so_far + len(notice))
        return skills.removesuffix("\n") + notice + "\n" if notice else skills

    def _edit_notice(self, touches: "Sequence[Touch]", command: str, cwd: str) -> str:
        store = self._log_store
        edits = self.conversation.first_edits(touches, self._root, store) if store else []
        if not (store and edits):
            return ""
        from skillforge_runtime.hook.edit_notice import edit_notice
        from skillforge_runtime.touches.suite_runs import count_test_runs

        if count_test_runs(cut(command, CHARACTER_LIMIT)):  # the agent has chosen its tests already
            return ""
        self.conversation.shown.update(EDITED + it.path for it in edits)
        has_learned = self._index.read(lambda it: any(map(self._audience.accepts, it.models)))
        outline = self._parse_cache.outline if self._parse_cache else None
        model = self._audience.model if has_learned else None
        try:
            text = edit_notice(self._root, store, edits, model, outline, cwd)
        except Exception as error:  # the skills can do without the trace
            self.warn(f"Cannot read the trace: {error!s:.200}")
            return ""
        if text:
            files = [it.path for it in edits]
            self._log("edit", shown=[], withheld={}, files=files, characters=len(text))
        return text

    def _skills_for(self, touches: "Sequence[Touch]", reply_so_far: int) -> str:

        def choose(reader: IndexReader) -> Choice:
            self._warn_about(reader)
            shown, topics = self.conversation.shown, self.conversation.topics
            return self._local_finder.choose(reader, self.workspace, touches, shown, topics)

        choice = self._index.read(choose)
        if not choice.matches and not choice.withheld:
            return ""
        # Reading must not use up the room for the moment that matters most.
        editing = any(touch.action == "edit" for touch in touches)
        reserve = 0 if editing else CONVERSATION_BUDGET // 3
        budget = min(OBSERVATION_BUDGET, self._reply_limit - reply_so_far)
        return self._deliver("tool", choice, [], CODE_HEADING, budget, reserve)

    def _deliver(
        self,
        event: str,
        choice: Choice,
        pointers: list[Pointer],
        heading: str,
        budget: int,
        reserve: int = 0,
    ) -> str:
        conversation, (matches, withheld) = self.conversation, choice
        left = self._conversation_budget - reserve - conversation.spent
        text, shown = heading, []
        for match in matches:
            longer = text + format_skill(match)
            if match.skill.id in conversation.shown:
                withheld[match.skill.id] = "already shown"
            elif len(longer) > left:
                withheld[match.skill.id] = "over the conversation's budget"
            elif len(longer) > budget:
                withheld[match.skill.id] = "over the reply's budget"
            else:
                text = longer
                shown.append(match)
                conversation.shown.add(match.skill.id)
        text = text if shown else ""
        conversation.spent += len(text)
        self.history += shown
        pointing, entities = tell_pointers(conversation, pointers, min(left, budget) - len(text))
        self.pointed_at += entities
        logged = dict(islice(withheld.items(), _MOST_LOGGED))
        text = text.removesuffix("\n") + pointing if pointing else text
        details = {"characters": len(text), **({"pointers": entities} if entities else {})}
        self._log(event, shown=[match.skill.id for match in shown], withheld=logged, **details)
        return text

    def _warn_about(self, reader: IndexReader) -> None:
        for problem in reader.problems:
            self.warn(problem)
        if reader.models and not any(map(self._audience.accepts, reader.models)):
            model = self._audience.model
            cause = f"No skill was learned by {model}" if model else _NO_MODEL
            self.warn(
                f"{cause}, so only measured skills are served. "
                f"The store holds skills learned by: {', '.join(reader.models)}."
            )

    @contextmanager
    def _recorded(self, tool: str, arguments: Mapping[str, object], output: str) -> Iterator[None]:
        earlier = len(self.history)
        yield
        if path := os.environ.get("SKILLFORGE_HOOK_LOG"):
            shown = [match.skill.id for match in self.history[earlier:]]
            try:
                append_to_call_log(path, tool, arguments, output, shown)
            except OSError as error:
                self.warn(f"Cannot write {path}: {error.strerror}.")

    def _log(self, event: str, **details: object) -> None:
        if self._log_store:
            append_to_log(self._log_store, event, self._host, **details)
