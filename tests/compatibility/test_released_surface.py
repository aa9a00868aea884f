"""All that a release offered is still offered: only additions are allowed.

The snapshot describes the release, so it is never renewed from later code. `support/surface.py`
says how to make one for another release.
"""

import json
from pathlib import Path

import pytest

from support.surface import SECTIONS, differences, signature_facts

RELEASED = json.loads(Path(__file__).with_name("surface-57d7631.json").read_text())


@pytest.mark.parametrize("section", RELEASED)
def test_only_additions_since_the_release(section, tmp_path):
    assert RELEASED[section]
    assert differences(RELEASED[section], SECTIONS[section](tmp_path)) == []


@pytest.mark.parametrize(
    ("function", "is_compatible"),
    [
        (lambda path, lines=None, *, k=5: None, True),
        (lambda path, lines=None, more=1, *, k=5, most=2: None, True),
        (lambda path="", lines=None, k=5: None, True),
        (lambda path, lines=None, *, k=5, needed: None, False),
        (lambda path, more=1, lines=None, *, k=5: None, False),
        (lambda path, *, lines=None, k=5: None, False),
        (lambda path, /, lines=None, *, k=5: None, False),
        (lambda file, lines=None, *, k=5: None, False),
        (lambda path, lines, *, k=5: None, False),
        (lambda path, lines=None, *, k=3: None, False),
        (lambda path, lines=None: None, False),
    ],
)
def test_which_changes_to_a_signature_are_additions(function, is_compatible):
    released = signature_facts("f", lambda path, lines=None, *, k=5: None)
    assert (differences(released, signature_facts("f", function)) == []) is is_compatible


@pytest.mark.parametrize(
    ("section", "name", "change"),
    [
        ("commands", "skillforge-synth run --sandbox", {"choices": ["auto", "local"]}),
        ("commands", "skillforge-synth run --tests", {"default": 10}),
        ("commands", "skillforge-synth run --dry-run", {"values": 1}),
        ("commands", "skillforge-synth run", {"required": ["--model"]}),
        ("practice-output", "issues .rung", {"types": ["object"]}),
        ("mcp-tools", "search_skills", {"required": ["query", "model"]}),
    ],
)
def test_a_changed_or_missing_entry_is_reported(section, name, change):
    released = RELEASED[section]
    [difference] = differences(released, released | {name: released[name] | change})
    assert difference.startswith(f"{name}: ")
    others = {key: facts for key, facts in released.items() if key != name}
    assert differences(released, others) == [f"{name} is gone"]
    assert differences(others, released) == []
