"""What every `Language` must do. To add a language, add one entry to `SAMPLES`."""

from dataclasses import dataclass, field, replace

import pytest

from pytest_skillforge.languages.probes import SWITCH_VARIABLE, TRIPWIRE_MESSAGE
from pytest_skillforge.languages.protocol import Project
from pytest_skillforge.languages.registry import (
    LANGUAGES,
    apply_edits,
    language_for,
    main_language,
)
from pytest_skillforge.languages.units import GAP_MARK, LineEdit, Unreadable, UnusableRewrite
from pytest_skillforge.repo.tree import Checkout, Overlay
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.syntax.sources import SourceFile

EVERY_LINE = range(1000)


@dataclass(frozen=True)
class Sample:
    """Two files. `subject` and `helper` have the word `secret` in their bodies only."""

    subject: EntityId  # a documented method that decides something, and calls `helper`
    source: str  # its file, which has a non-ASCII character and one call of it
    constructor: str  # of its class
    attribute: str  # one that it reads of its own object
    helper: EntityId
    helper_source: str
    renaming_import: str  # imports `helper` as `other`
    load_time_edit: tuple[str, str]  # changes what loading `source` does
    unparsable: str
    unusable_replies: dict[str, str]  # code for `subject`, and why it is refused
    guessed_name: str | None  # a symptom; None where the compiler finds those
    wrong_result: str  # another
    imported: str = ""  # the name by which `source` reaches `helper`, if not its own
    other_files: dict[str, bytes] = field(default_factory=dict)


SAMPLES = {
    ".py": Sample(
        subject=EntityId("shop/till.py::Till.total"),
        source='''\
from shop.money import cents

CURRENCY = "€"


class Till:
    def __init__(self):
        self.rate = 2

    def total(self, amount, strict=False):
        """What the customer pays."""
        if amount < 0 and strict:
            raise ValueError("é is secret")
        # a secret rule
        self.secret = (
            amount * self.rate
        )
        return cents(amount, strict=strict)


def receipt(till):
    return till.total(1)
''',
        constructor="Till.__init__",
        attribute="rate",
        helper=EntityId("shop/money.py::cents"),
        helper_source="def cents(amount, strict):\n    secret = 100\n    return amount * secret\n",
        renaming_import="from shop.money import cents as other\n",
        load_time_edit=('"€"', '"$"'),
        unparsable="def total(:\n",
        unusable_replies={
            "def total(self):\n    return (": "syntax error",
            "def total(self):\n    pass": "placeholder",
            "def other(self):\n    return 1": "incomplete reply",
        },
        guessed_name="NameError: name 'pennies' is not defined",
        wrong_result="AssertionError: assert 1 == 2",
    ),
    ".go": Sample(
        subject=EntityId("till.go::Till.Total"),
        source="""\
package shop

import (
\t"errors"

\t"example.com/shop/money"
)

const Currency = "€"

type Till struct {
\trate int
\tlast map[string]int
}

func NewTill() *Till {
\treturn &Till{rate: 2, last: map[string]int{}}
}

// Total is what the customer pays.
func (t *Till) Total(amount int, strict bool) (int, error) {
\tif amount < 0 && strict {
\t\treturn 0, errors.New("é is secret")
\t}
\t// a secret rule
\tt.last["secret"] = amount *
\t\tt.rate
\treturn money.Cents(amount, strict), nil
}

/* Prints. */

func Receipt(till *Till) (int, error) {
\treturn till.Total(1, false)
}

var ErrEmpty = errors.New("empty")
""",
        constructor="NewTill",
        attribute="rate",
        helper=EntityId("money/money.go::Cents"),
        helper_source=(
            "package money\n\nfunc Cents(amount int, strict bool) int {\n"
            "\tsecret := 100\n\treturn amount * secret\n}\n"
        ),
        renaming_import="",
        load_time_edit=('"€"', '"$"'),
        unparsable="func Total( {\n",
        unusable_replies={
            "func (t *Till) Total() int {\n\treturn (\n}": "syntax error",
            'func (t *Till) Total() int {\n\tpanic("not implemented")\n}': "placeholder",
            "func other() int {\n\treturn 1\n}": "incomplete reply",
        },
        guessed_name=None,
        wrong_result="FAIL: got 1, want 2",
        imported="money",
        other_files={"go.mod": b"module example.com/shop\n"},
    ),
    ".js": Sample(
        subject=EntityId("shop/till.js::Till.total"),
        source="""\
import { cents } from "./money.js";

const CURRENCY = "€";

export class Till {
  constructor() {
    this.rate = 2;
  }

  /** What the customer pays. */
  total(amount, strict = false) {
    if (amount < 0 && strict) {
      throw new RangeError("é is secret");
    }
    // a secret rule
    this.secret = (
      amount * this.rate
    );
    return cents(amount, { strict });
  }
}

export function receipt(till) {
  return till.total(1);
}
""",
        constructor="Till.constructor",
        attribute="rate",
        helper=EntityId("shop/money.js::cents"),
        helper_source=(
            "export function cents(amount, options) {\n"
            "  const secret = 100;\n  return amount * secret;\n}\n"
        ),
        renaming_import='import { cents as other } from "./money.js";\n',
        load_time_edit=('"€"', '"$"'),
        unparsable="function total( {\n",
        unusable_replies={
            "total() {\n  return (\n}": "syntax error",
            'total() {\n  throw new Error("TODO");\n}': "placeholder",
            "function other() {\n  return 1;\n}": "incomplete reply",
        },
        guessed_name="ReferenceError: pennies is not defined",
        wrong_result="AssertionError: expected 1 to be 2",
    ),
}
SAMPLES[".ts"] = replace(
    SAMPLES[".js"],
    subject=EntityId("shop/till.ts::Till.total"),
    helper=EntityId("shop/money.ts::cents"),
    source=SAMPLES[".js"]
    .source.replace("(amount, strict = false)", "(amount: number, strict = false): number")
    .replace("Till {", "Till {\n  private rate: number;\n"),
)


@pytest.fixture(params=SAMPLES)
def sample(request):
    return SAMPLES[request.param]


@pytest.fixture
def language(sample):
    return language_for(sample.subject.path)


@pytest.fixture(params=["\n", "\r\n"], ids=["lf", "crlf"])
def file(request, sample):
    return SourceFile(sample.subject.path, sample.source.replace("\n", request.param).encode())


@pytest.fixture
def helper_file(sample):
    return SourceFile(sample.helper.path, sample.helper_source.encode())


@pytest.fixture
def project(file, helper_file, sample, tmp_path):
    files = {it.path: it.content for it in (file, helper_file)}
    return Project(Overlay(Checkout(tmp_path), files | sample.other_files), list(files))


@pytest.fixture
def unit(language, file, sample):
    return language.unit(file, sample.subject, EVERY_LINE)


@pytest.fixture
def probes(language, file, sample):
    found = language.probes(file, sample.subject, EVERY_LINE)
    assert found
    return found


def fenced(language, code):
    return f"Here it is:\n```{language.name.lower()}\n{code}\n```"


def assert_only_the_subject_changed(file, content, subject):
    changed = SourceFile(file.path, content)
    assert changed.parses
    assert changed.names == file.names
    assert changed.fingerprint(subject.name) != file.fingerprint(subject.name)
    [old], [new] = file.definitions(subject.name), changed.definitions(subject.name)
    before, after = file.content.splitlines(True), content.splitlines(True)
    assert after[: new.first] == before[: old.first]
    assert after[new.last :] == before[old.last :]


def test_every_language_has_a_sample():
    assert {LANGUAGES[it] for it in SAMPLES} == set(LANGUAGES.values())


def test_it_is_the_main_language_of_its_own_files(language, sample):
    assert main_language(["README.md", "NEWS.md", sample.subject.path]) is language


def test_a_probe_keeps_every_other_byte_and_line_number_and_parses(language, file, sample, probes):
    for probe in [*probes, language.tripwire(file, sample.subject, EVERY_LINE)]:
        changed = probe.apply(file.content)
        assert changed.endswith(probe.appendix)
        changed = changed.removesuffix(probe.appendix)
        assert probe.entity == sample.subject
        assert_only_the_subject_changed(file, changed, sample.subject)
        assert SourceFile(file.path, changed).entities == file.entities
        assert changed.count(b"\r\n") == file.content.count(b"\r\n")


def test_a_switched_file_keeps_every_line_where_it_was(language, file, sample, probes):
    if (content := language.switched(file, probes)) is None:
        assert language.name == "Python"
        return
    switched = SourceFile(file.path, content)
    assert switched.entities[: len(file.entities)] == file.entities
    assert SWITCH_VARIABLE.encode() in content
    for line, now in zip(file.lines, switched.lines, strict=False):
        rest = iter(now)
        assert all(character in rest for character in line)


def test_probe_keys_are_distinct_and_survive_a_move(language, file, sample, probes):
    moved = SourceFile(file.path, f"{language.comment} Moved.\n".encode() + file.content)
    after = language.probes(moved, sample.subject, EVERY_LINE)
    assert len({it.key for it in probes}) == len(probes)
    assert [(it.key, it.line - 1) for it in after] == [(it.key, it.line) for it in probes]


def test_only_lines_that_ran_are_probed(language, file, sample, probes):
    line = probes[-1].line
    expected = [it for it in probes if it.line == line]
    assert language.probes(file, sample.subject, {line}) == expected
    assert language.probes(file, sample.subject, ()) == []
    assert language.tripwire(file, sample.subject, ()) is None


def test_a_tripwire_holds_its_message(language, file, sample):
    tripwire = language.tripwire(file, sample.subject, EVERY_LINE)
    assert tripwire.kind == "tripwire"
    assert TRIPWIRE_MESSAGE.encode() in tripwire.apply(file.content)


def test_an_omitted_decision_is_gone(language, file, sample, probes):
    for probe in probes:
        omitted = language.omit(file, probe)
        assert_only_the_subject_changed(file, omitted, sample.subject)
        assert len(omitted) < len(file.content)


def test_an_error_can_be_put_into_a_function(language, file, sample):
    changed = language.with_error(file, *file.definitions(sample.subject.name), "it ran")
    assert b"it ran" in changed
    assert_only_the_subject_changed(file, changed, sample.subject)


def test_a_unit_hides_the_body_with_its_comments_but_not_the_documentation(language, file, unit):
    first, last = unit.hidden
    shown = "\n".join([*file.lines[: first - 1], *file.lines[last:]])
    documentation = "\n".join(it for at in language.documentation(file) for it in file.between(*at))
    assert "secret" not in shown + unit.header + documentation
    assert unit.name in unit.header
    assert documentation.strip() in unit.header


def test_a_function_that_did_not_run_is_no_unit(language, file, sample):
    assert language.unit(file, sample.subject, ()) is None


def test_a_file_that_does_not_parse_is_unreadable(language, file, sample, project):
    broken = SourceFile(file.path, sample.unparsable.encode())
    with pytest.raises(Unreadable):
        language.unit(broken, sample.subject, EVERY_LINE)
    assert not language.habit_scores(broken, project)
    assert not list(language.uses(broken))
    assert language.compare(file.content, broken.content) is None


def test_a_lookup_declares_what_the_code_uses_and_holds_nothing_hidden(
    language, sample, unit, project
):
    outlines, names = language.look_up([unit], [], project)
    assert sample.attribute in outlines[sample.subject.path]
    assert sample.helper.short_name in outlines[sample.helper.path]
    assert "secret" not in str((outlines, names))


def test_a_block_is_whole_statements_around_the_lines(language, file, sample, unit):
    first, last = unit.hidden
    block = language.block(file, sample.subject, (last, last))
    assert block.is_block
    assert first < block.hidden[0] <= block.hidden[1] == last
    assert language.block(file, sample.subject, unit.function) == unit
    assert language.block(file, sample.subject, (last + 1, last + 2)) is None


def test_a_vocabulary_has_what_is_called_and_used(language, file, sample):
    assert {sample.attribute, sample.helper.short_name} <= language.vocabulary(file, sample.subject)


def test_calls_to_a_unit_leave_out_its_definition(language, file, unit):
    [line] = language.calls_to(unit)
    assert unit.name in file.lines[line - 1]
    assert not unit.function[0] <= line <= unit.function[1]


def test_splicing_a_units_own_lines_changes_nothing(language, file, unit):
    assert language.splice(file, []) == file.content
    assert language.splice(file, [LineEdit(*unit.hidden, tuple(unit.lines))]) == file.content


def test_a_reply_with_the_original_function_changes_nothing(language, file, sample, unit):
    reply = fenced(language, file.code_of(sample.subject.name))
    assert apply_edits(language.edits_from(reply, [unit])) == {file.path: file.content}


def test_a_reply_replaces_only_its_unit(language, file, sample, unit):
    reply = fenced(language, file.code_of(sample.subject.name).replace("secret", "other"))
    changed = apply_edits(language.edits_from(reply, [unit]))
    assert changed == {file.path: file.content.replace(b"secret", b"other")}


def test_unusable_replies_are_refused_with_advice(language, sample, unit):
    echo = f"{unit.header}\n{unit.indent}...  {language.comment} {GAP_MARK}"
    for code, reason in {**sample.unusable_replies, echo: "placeholder"}.items():
        with pytest.raises(UnusableRewrite) as refusal:
            language.edits_from(fenced(language, code), [unit])
        assert refusal.value.reason == reason
        assert refusal.value.advice
    with pytest.raises(UnusableRewrite):
        language.edits_from("I cannot do that, sorry.", [unit])


def test_a_comparison_places_an_edit_and_follows_what_moved(language, file, sample, unit):
    def compared(old, new):
        return language.compare(file.content, file.content.replace(old.encode(), new.encode()))

    body = set(range(unit.hidden[0], unit.hidden[1] + 1))
    assert set() < {line for it in compared("secret", "other").removed for line in it} <= body
    assert {line for it in compared(*sample.load_time_edit).removed for line in it} - body
    shifted = language.compare(file.content, f"{language.comment} Note.\n".encode() + file.content)
    assert shifted.is_cosmetic and shifted.moved[unit.hidden[1]] == [unit.hidden[1] + 1]


def test_uses_name_what_is_read_with_their_lines(language, file, sample):
    uses = [it for it in language.uses(file) if it.entity == sample.subject]
    assert ("read", sample.attribute) in {(it.kind, it.name) for it in uses}
    assert all(it.name.strip("'") in file.lines[it.line - 1] for it in uses)


def test_habit_scores_are_positive_and_of_functions(language, file, sample, project):
    scores = language.habit_scores(file, project)
    assert sample.subject in scores
    assert all(entity in file.functions and score > 0 for entity, score in scores.items())


def test_constructors_are_recognised(language, file, sample):
    assert [it.name for it in file.functions if language.is_constructor(it)] == [sample.constructor]


def test_a_guessed_name_is_told_from_a_wrong_result(language, sample):
    assert sample.guessed_name is None or language.guessed_a_name(sample.guessed_name)
    assert language.idioms.failed_check.match(sample.wrong_result)
    assert not language.guessed_a_name(sample.wrong_result)


def test_a_call_is_found_with_its_caller_and_line(language, file, project, sample):
    name = sample.helper.short_name
    [call] = language.calls_of(sample.helper, [name], project.source_paths, project)
    assert call.caller == sample.subject
    assert name in file.lines[call.line - 1]


def test_a_definition_of_the_same_name_elsewhere_has_no_callers(language, project, sample):
    twin = EntityId.of(f"other/{sample.helper.path}", sample.helper.name)
    files = {
        twin.path: sample.helper_source.encode(),
        f"bad/{twin.path}": sample.unparsable.encode(),
    }
    wider = Project(Overlay(project.tree, files), [*project.source_paths, *files])
    assert list(language.calls_of(twin, [twin.short_name], wider.source_paths, wider)) == []


def test_an_import_under_another_name_is_an_alias(language, sample):
    file = SourceFile(sample.subject.path, sample.renaming_import.encode())
    aliases = language.aliases(file, sample.helper.short_name)
    assert ("other" in aliases) == bool(sample.renaming_import)


def test_statements_hold_every_line_and_remarks_are_told_from_code(language, file):
    statements = list(language.statements(file.lines, 1))
    for it in statements:
        assert it.text.split("\n") == file.between(it.first, it.last)
    held = [line for it in statements for line in it.text.split("\n") if line.strip()]
    assert held == [line for line in file.lines if line.strip()]
    assert {"comment", "documentation", "import", "signature"} <= {it.kind for it in statements}


def test_an_import_can_be_taken_out_missed_and_brought_back(language, file, sample):
    name = sample.imported or sample.helper.short_name
    without = SourceFile(file.path, language.splice(file, [language.removing(file, name)]))
    assert language.undefined_names(without) == {name}
    back = language.splice(without, [language.restoring(without, name, file)])
    assert language.undefined_names(SourceFile(file.path, back)) == set()
