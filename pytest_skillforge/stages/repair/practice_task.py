"""A practice issue as a real one arrives: with a report, and no test that fails for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pytest_skillforge.base import line_ranges
from pytest_skillforge.languages.registry import language_for, language_of
from pytest_skillforge.languages.units import LineEdit, Span
from pytest_skillforge.repo import Snapshot, source_in
from pytest_skillforge.stages.issues.records import PracticeIssue
from pytest_skillforge.stages.repair.records import RepairTask
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.base import TestId
from skillforge_runtime.syntax import SourceFile


def practice_task(snapshot: Snapshot, issue: PracticeIssue) -> RepairTask | None:
    """None when the code under the issue has changed."""
    if (bug := issue.changes(snapshot)) is None:
        return None
    failing: dict[str, list[TestId]] = defaultdict(list)
    for test in issue.fail_to_pass:
        if test.path not in bug:
            failing[test.path].append(test)
    files = [source_in(snapshot, path) for path in failing]
    left = {it.path: _without(snapshot, it, failing[it.path]) for it in files}
    withheld = {it.path: left[it.path] for it in files if left[it.path] != it.content}
    start = {**withheld, **issue.withheld(snapshot), **bug}
    hidden = {path: snapshot.read(path) for path in start if path not in bug}
    tests = issue.fail_to_pass, issue.pass_to_pass
    return RepairTask(
        issue.instance_id, issue.problem_statement, start, *tests, issue.seconds, hidden
    )


def _without(snapshot: Snapshot, file: SourceFile, tests: Sequence[TestId]) -> bytes:
    """The file without the functions of these tests, nor a class that has no others."""
    names = {test.without_parameters.name.replace("::", ".") for test in tests}
    kept = [it for it in file.functions if names.isdisjoint(owner.name for owner in it.lineage)]
    needed = {owner for function in kept for owner in function.lineage}
    gone = {
        owner
        for function in file.functions
        for owner in function.lineage
        if function.name in names and owner not in needed
    }
    spans = [(it.first, it.last) for it in file.entities if it.id in gone]
    spans += _titled(snapshot, file, tests)
    if not spans:
        return file.content
    # By the language, since Go does not compile a file with an import that only they used.
    lines = line_ranges({line for first, last in spans for line in range(first, last + 1)})
    content = language_for(file.path).splice(file, [LineEdit(a, b, ()) for a, b in lines])
    return content if SourceFile(file.path, content).parses else file.content


def _titled(snapshot: Snapshot, file: SourceFile, tests: Sequence[TestId]) -> Iterator[Span]:
    """The calls that define these tests, each with any group or loop that has no others."""
    language = language_of(file.path)
    if titled := list(language.titled_tests(file) if language else ()):
        runner = FileRoles(snapshot).runner
        sources = [runner.source_of(test).strip() for test in tests]
        code = {it: "\n".join(file.between(*it.lines)).strip() for it in titled}
        gone = [  # the loop that gives a test its values may come before it
            it
            for it in titled
            if any(each.startswith(code[it]) or each.endswith(code[it]) for each in sources)
        ]
        needed = {span for it in titled if it not in gone for span in it.around}
        yield from (span for it in gone for span in it.around if span not in needed)
