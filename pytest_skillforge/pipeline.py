"""The stages in order. Each resumes where an earlier run stopped."""

import contextlib
import math
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pytest_skillforge.base import Funnel, SkillForgeError, Store, say
from pytest_skillforge.codemap.from_trace import record_trace
from pytest_skillforge.lab.baseline import Baseline
from pytest_skillforge.lab.factory import open_lab
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.library.retirement import restore_learned, retire_stale
from pytest_skillforge.models.protocol import Model
from pytest_skillforge.repo import take_snapshot
from pytest_skillforge.sandbox.backends import choose_backend
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.records import PracticeIssue, issues_of
from pytest_skillforge.stages.measure.stage import measure
from pytest_skillforge.stages.time_limit import TimeLimit, seconds_to_parse
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.stage import ensure_trace
from skillforge_runtime.base import printable
from skillforge_runtime.codemap import CodeMap
from skillforge_runtime.search import refresh_index

Stage = Literal["measure", "synth", "replay", "repair", "distill"]
# With a model, "synth" brings "replay" along, as far as the settings have each method on.
EVERY_STAGE: tuple[Stage, ...] = ("measure", "synth", "repair", "distill")


@contextlib.contextmanager
def open_context(
    root: Path,
    settings: Settings,
    store: Store,
    funnel: Funnel,
    *,
    revision: str | None = None,
    timed: bool = False,
) -> Iterator[Context]:
    """Trace the suite, write the code map, and prove that the tests run the sandbox's copy.

    If `timed`, the time limit starts now, and without a model the proof waits for the first probe.
    """
    if not settings.ray:  # a question about the sandbox must come before the long work
        settings = replace(settings, sandbox=choose_backend(settings))
    limit = TimeLimit(settings, time.monotonic() if timed else math.inf)
    with take_snapshot(root, revision=revision) as snapshot, open_lab(snapshot, settings) as lab:
        if timed and settings.has_time_limit:
            sources = filter(FileRoles(snapshot, settings.exclude).is_source, snapshot.paths)
            limit = replace(limit, parse_seconds=seconds_to_parse(snapshot, list(sources)))
        trace = ensure_trace(snapshot, settings, store, funnel, deadline=limit.for_tracing)
        if funnel.alarm and trace.reach:  # now, for a user who would rather stop than pay
            say(printable(f"Warning: {funnel.alarm.cause}\n{funnel.alarm.next_step}"))
        if not (funnel.trace_is_cut_off or trace.reach):
            raise funnel.alarm or SkillForgeError(
                "The passing tests run no function of this repository's source.",
                "Check that they import the code here rather than an installed copy, that "
                "--exclude leaves some in, and that --repo is the folder that holds it.",
            )
        baseline = Baseline(lab, store, funnel, trace.passing)
        context = Context(
            settings, store, snapshot, trace, lab, baseline, funnel, limit if timed else None
        )
        if settings.model or not timed:
            context.prove_copy_is_tested()
        # Out of time, the hook builds the map when it is first asked.
        has_map = store.folder == Store.of(root).folder and time.monotonic() < limit.for_reading
        if has_map:
            record_trace(snapshot, trace, settings, store)
        try:
            yield context
        finally:
            if has_map:  # it also takes words from the skills
                CodeMap(str(snapshot.root), str(store.folder)).update()


def practise(
    context: Context,
    model: Model | None,
    *,
    stages: Collection[Stage] = EVERY_STAGE,
    changed_only: bool = False,
    held_out: Callable[[PracticeIssue], bool] | None = None,
) -> bool:
    """Run the stages. Returns False when the budget or a failed request left work for later."""
    library = SkillLibrary(context.store, context.snapshot.tree)
    if "measure" in stages:
        library.follow_moves()
    restore_learned(library, context.funnel)
    if model is None:
        if "measure" in stages:
            measure(context, library, changed_only=changed_only)
        _replay(context, None, stages)
    else:
        # libcst and numpy take a while to load, and a run without a model needs neither.
        from pytest_skillforge.stages.distill.stage import distil_issues
        from pytest_skillforge.stages.repair.stage import repair_issues
        from pytest_skillforge.stages.synth.agenda import make_agenda
        from pytest_skillforge.stages.synth.codebase import Codebase
        from pytest_skillforge.stages.synth.stage import synthesise, try_model

        codebase, settings = Codebase(context), context.settings
        if "measure" in stages and settings.task is None:  # probing is for all the code
            if settings.rewrite and not changed_only:
                try_model(context, codebase, model)
            measure(context, library, changed_only=changed_only)
        if "synth" in stages and settings.rewrite:
            agenda = make_agenda(context, codebase, model.name, grow=not changed_only)
            synthesise(context, codebase, model, agenda)
        if not changed_only:
            _replay(context, model, stages)
        issues = [it for it in issues_of(context.store, model.name) if it.is_wanted(settings)]
        issues = [it for it in issues if not (held_out and held_out(it))]
        if "repair" in stages:
            repair_issues(context, model, issues)
        if "distill" in stages:
            distil_issues(context, codebase, model, library, issues)
    if changed_only:
        retire_stale(library, context.funnel)
    refresh_index(context.store.folder)  # now, or an agent's first call would
    return not context.funnel.work_is_left


def _replay(context: Context, model: Model | None, stages: Collection[Stage]) -> None:
    from pytest_skillforge.stages.replay.stage import replay
    from pytest_skillforge.stages.replay.uptake import take_up

    if not context.settings.replay or context.funnel.trace_is_cut_off:
        return
    replays = "replay" in stages or (model is not None and "synth" in stages)
    if replays:
        context.prove_copy_is_tested()
        replay(context, model)
    if model and (replays or "repair" in stages):
        take_up(context, model)
