"""Practising one feature until the model makes a mistake: its units, then those around them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pytest_skillforge.languages.registry import apply_edits, language_for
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

# The context levels: what is rewritten.
ONE_UNIT, ALL_UNITS, NEARBY_UNITS = 1, 2, 3


def exercise_on(level: int, units: Sequence[Unit], selection: Selection) -> Exercise:
    guessable = [it for it in units if not language_for(it.source.path).is_listing(it)]
    gaps = units[:1] if level == ONE_UNIT else guessable or units[:1]
    return Exercise(gaps, units, selection.purpose, selection.roles)


def practise_feature(
    context: Context,
    codebase: Codebase,
    model: Model,
    feature: Feature,
    last_level: int,
    helpers: Mapping[str, Sequence[EntityId]],
) -> Practice:
    selection = select(context, model, feature, codebase.units(feature.candidates, feature.test))
    units = codebase.units(selection.entities, feature.test)
    unpicked = [entity for entity in feature.candidates if entity not in selection.entities]
    nearby = codebase.units([*helpers[feature.id], *unpicked], feature.test)[:MOST_UNITS]
    results, issue = [], None
    # One unit alone costs nearly as much as all and seldom fails, so it is never bought now.
    is_paid = model.answered_earlier(Request("rewrite", feature.id, (), attempt=ONE_UNIT))
    last_level = last_level if nearby else ALL_UNITS
    for level in range(ONE_UNIT if is_paid else ALL_UNITS, last_level + 1):
        exercise = exercise_on(level, nearby if level == NEARBY_UNITS else units, selection)
        messages = rewrite_messages(codebase, exercise)
        request = Request("rewrite", feature.id, messages, attempt=level)
        attempt = rewrite(context, model, request, exercise.gaps)
        if attempt.mistakes:
            edits = shrink(context, attempt.edits, attempt.mistakes)
            entities, failing = [it.entity for it in edits], [it.test for it in attempt.mistakes]
            bug = Bug(feature.id, apply_edits(edits), entities, level, failing)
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
    if not attempt.mistakes:
        return replace(result, result="recalled" if is_recalled(attempt.edits) else "passed")
    return replace(result, unusable=(*result.unusable, "failure not confirmed by a new process"))
