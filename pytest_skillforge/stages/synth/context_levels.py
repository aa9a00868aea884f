"""Practising one feature with less and less context, until the model makes a mistake."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pytest_skillforge.languages.registry import apply_edits
from pytest_skillforge.languages.units import Unit
from pytest_skillforge.models.protocol import Model, Request
from pytest_skillforge.repo import fingerprint_in
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.create import Bug, file_issue
from pytest_skillforge.stages.issues.records import PracticeIssue
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.stages.synth.prompt import Exercise, rewrite_messages
from pytest_skillforge.stages.synth.records import (
    PRACTICES,
    Feature,
    LevelResult,
    Practice,
    Selection,
)
from pytest_skillforge.stages.synth.rewrite import CUT_OFF, Rewrite, is_recalled, rewrite
from pytest_skillforge.stages.synth.selection import MOST_UNITS, select
from pytest_skillforge.stages.synth.shrink import shrink
from skillforge_runtime.base import EntityId

LEVELS = {
    1: "one unit, with its docstring and neighbouring lines",
    2: "the feature's units together, without them",
    3: "the functions around those units, from the first line of their docstrings",
}


def exercise_on(level: int, units: Sequence[Unit], selection: Selection) -> Exercise:
    roles = {unit.entity: unit.summary for unit in units} if level == 3 else selection.roles
    return Exercise(
        gaps=units[:1] if level == 1 else units,
        masked=units,
        purpose=selection.purpose,
        roles={} if level == 1 else roles,
        show_surroundings=level == 1,
    )


def practise_feature(
    context: Context,
    codebase: Codebase,
    model: Model,
    feature: Feature,
    first_level: int,
    helpers: Mapping[str, Sequence[EntityId]],
) -> Practice:
    selection = select(context, model, feature, codebase.units(feature.candidates, feature.test))
    units = codebase.units(selection.entities, feature.test)
    unpicked = [entity for entity in feature.candidates if entity not in selection.entities]
    nearby = codebase.units([*helpers[feature.id], *unpicked], feature.test)[:MOST_UNITS]
    results, issue = [], None
    for level in range(first_level, len(LEVELS) + bool(nearby)):
        exercise = exercise_on(level, nearby if level == 3 else units, selection)
        messages = rewrite_messages(codebase, exercise)
        request = Request("rewrite", feature.id, messages, attempt=level)
        attempt = rewrite(context, model, request, exercise.gaps)
        if attempt.verdict and attempt.verdict.outcome == "failed":
            edits = shrink(context, attempt.edits, attempt.verdict.failures)
            bug = Bug(feature.id, apply_edits(edits), [unit.entity for unit in edits], level)
            issue = file_issue(context, model, bug)
        results.append(_level_result(level, attempt, issue))
        if results[-1].result != "passed":
            break
    watched = (units[0].entity, *(issue.entities if issue else ()))
    cut_off = results[-1].result == "unusable" and CUT_OFF in results[-1].unusable
    practice = Practice(
        feature,
        selection,
        tuple(results),
        issue.instance_id if issue else None,
        {entity: fingerprint_in(context.snapshot, entity) for entity in watched},
        cut_off_at=context.settings.reply_tokens if cut_off else None,
    )
    context.store.records(PRACTICES).put(feature.id, practice)
    return practice


def _level_result(level: int, attempt: Rewrite, issue: PracticeIssue | None) -> LevelResult:
    result = LevelResult(level, "broke" if issue else "unusable", attempt.tokens, attempt.unusable)
    if issue or not attempt.verdict:
        return result
    if attempt.verdict.outcome == "passed":
        return replace(result, result="recalled" if is_recalled(attempt.edits) else "passed")
    return replace(result, unusable=(*result.unusable, "failure not confirmed by a new process"))
