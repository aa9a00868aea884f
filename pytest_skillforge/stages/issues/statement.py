"""A problem statement from failure evidence alone, with no pointer to the cause."""

import re
from collections.abc import Mapping, Sequence

from pytest_skillforge.base import excerpt
from pytest_skillforge.languages.registry import language_of, main_language
from pytest_skillforge.models.protocol import ContextOverflow, Message, Model, Request
from pytest_skillforge.prompts import render
from pytest_skillforge.runners.verdict import Failure
from skillforge_runtime.base import EntityId, TestId

_CASES = 3
_WORDS = 130
_SOURCE_CHARACTERS = 1200
_SYMPTOM_CHARACTERS = 600
_STATEMENT_CHARACTERS = 4000
_SHORTEST_STATEMENT = 20
_WITHHELD = "[...]"
_AGAIN = "Write it again with only what a user sees."
_NO_PLAIN_WORD = re.compile(r"_|^(Test|Example|Fuzz)[A-Z]")
_DIAGNOSIS = re.compile(
    r"\b(?:root|likely|probable|possible) cause\b|\b(?:is|be|probably|likely) caused by\b"
    r"|\b(?:suggested|proposed|possible) (?:fix|solution)\b|\bthe fix (?:is|would)\b"
    r"|^[#*\- ]*(?:fix|cause|solution)\**(?::|$)",
    re.IGNORECASE | re.MULTILINE,
)


def write_statement(
    model: Model,
    job: str,
    failures: Sequence[Failure],
    test_sources: Mapping[TestId, str],
    secret_entities: Sequence[EntityId],
) -> str | None:
    """The model's statement, or None when it gives no usable one in two turns."""
    secrets = _secrets(secret_entities, test_sources)
    cases = _cases(failures, test_sources, secrets)
    language = main_language(it.path for it in secret_entities)
    evidence = str(cases).lower()
    prompt = render("issue", cases=cases, language=language.name, words=_WORDS)
    messages = [Message("user", prompt)]
    statement = None
    for turn in range(2):
        try:
            reply = model.ask(Request("issue", job, tuple(messages), turn=turn))
        except ContextOverflow:
            break
        text = excerpt(reply.text, _STATEMENT_CHARACTERS)
        if reply.cut_off or len(text) < _SHORTEST_STATEMENT:
            advice = f"That was empty or cut off. Write the report again, in under {_WORDS} words."
        elif any(found.lower() not in evidence for found in _DIAGNOSIS.findall(text)):
            advice = f"That guesses at a cause or a fix. {_AGAIN}"
        elif (statement := secrets.sub(_WITHHELD, text)) != text:
            advice = f"That names code inside the project. {_AGAIN}"
        elif language.idioms.assertion.search(text) or _names_a_test(text, failures):
            advice = f"That reads like a failing test. {_AGAIN}"
        else:
            break
        messages += [Message("assistant", text or "(nothing)"), Message("user", advice)]
    return statement


def plain_statement(
    failures: Sequence[Failure],
    test_sources: Mapping[TestId, str],
    secret_entities: Sequence[EntityId],
) -> str:
    """The evidence itself, for when no model puts it into words."""
    secrets = _secrets(secret_entities, test_sources)
    language = main_language(it.path for it in secret_entities).name
    return render("issue_plain", cases=_cases(failures, test_sources, secrets), language=language)


def distinct_failures(failures: Sequence[Failure]) -> list[Failure]:
    """A few failures, from different test functions and with different errors if possible."""
    by_function = {it.test.without_parameters: it for it in reversed(failures)}
    ordered = [it for it in failures if it in by_function.values()]
    first_of_kind = {it.exception: it for it in reversed(ordered)}
    step = max(len(ordered) // _CASES, 1)
    return list(dict.fromkeys([*reversed(first_of_kind.values()), *ordered[::step]]))[:_CASES]


def _names_a_test(text: str, failures: Sequence[Failure]) -> bool:
    names = {it.test.short_name for it in failures if _NO_PLAIN_WORD.search(it.test.short_name)}
    return not names.isdisjoint(re.findall(r"\w+", text))


def _cases(
    failures: Sequence[Failure], test_sources: Mapping[TestId, str], secrets: re.Pattern[str]
) -> list[dict[str, str]]:
    """The failures for a prompt, without tracebacks, which would show the cause and its code."""
    return [
        {
            "source": _source_for(failure, test_sources.get(failure.test, "")),
            "line": _failing_line(failure, test_sources.get(failure.test, "")),
            "parameters": excerpt(_input_of(failure.test, test_sources.get(failure.test, "")), 300),
            "symptom": secrets.sub(_WITHHELD, excerpt(failure.symptom, _SYMPTOM_CHARACTERS)),
        }
        for failure in distinct_failures(failures)
    ]


def _source_for(failure: Failure, source: str) -> str:
    """Of a test with a long table, the row that failed is kept in place of the first ones."""
    language = language_of(failure.test.path)
    pattern = language.idioms.row_name if language and len(source) > _SOURCE_CHARACTERS else None
    if named := pattern and pattern.match(failure.message):
        title = r"[_\s]".join(map(re.escape, named[1].split("_")))
        if row := re.search(rf'(?m)^.*["`]{title}["`]', source):
            source = source.partition("\n")[0] + "\n[...]\n" + source[row.start() :]
    return excerpt(source, _SOURCE_CHARACTERS)


def _input_of(test: TestId, source: str) -> str:
    """What tells a case of a table from the others."""
    if (language := language_of(test.path)) and language.idioms.has_titles:
        return "" if test.short_name in source else test.short_name
    return test.parameters


def _failing_line(failure: Failure, test_source: str) -> str:
    """The line of the test itself at which it stopped."""
    marked = (line[1:].strip() for line in failure.report.splitlines() if line.startswith(">"))
    return next((line for line in marked if line and line.rstrip(";") in test_source), "")


def _secrets(entities: Sequence[EntityId], test_sources: Mapping[TestId, str]) -> re.Pattern[str]:
    """The changed files, and the changed functions unless they are what a user would call."""
    used = set(re.findall(r"\w+", "\n".join(test_sources.values())))
    patterns = {r"(?!)"}
    for entity in entities:
        patterns.add(rf"[\w./-]*\b{re.escape(entity.path.rpartition('/')[2])}\b")
        name = entity.short_name
        if name and name not in used:
            # A name that is also an English word counts only where it is written as code.
            is_word = name.isalpha() and name.islower()
            name, start = re.escape(name), r"\b" * (name[0] not in "#$")
            patterns.add(rf"(?<=[`.]){name}\b|\b{name}(?=\()" if is_word else rf"{start}{name}\b")
    return re.compile("|".join(sorted(patterns)))
