"""What every `Runner` must do. To add a runner, add a sample to `support.runner_cases`."""

import importlib
import pkgutil

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.repo.snapshot import take_snapshot
from pytest_skillforge.runners.registry import runner_for
from pytest_skillforge.sandbox.access import SandboxSpec
from pytest_skillforge.sandbox.process import finish
from pytest_skillforge.sandbox.protocol import Access
from pytest_skillforge.sandbox.session import open_session
from skillforge_runtime.base.ids import TestId
from support import NO_PLUGINS, runner_cases, write_files
from support.lab import settings_for

SAMPLES = {
    name: sample
    for module in pkgutil.iter_modules(runner_cases.__path__, "support.runner_cases.")
    for name, sample in importlib.import_module(module.name).SAMPLES.items()
}


@pytest.fixture(
    scope="module",
    params=[pytest.param(it, marks=[pytest.mark.slow] * SAMPLES[it].is_slow) for it in SAMPLES],
)
def sample(request):
    return SAMPLES[request.param]


@pytest.fixture(scope="module")
def snapshot(sample, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in NO_PLUGINS.items():
            patch.setenv(name, value)
        root = write_files(tmp_path_factory.mktemp("sample"), sample.files)
        sample.prepare(root)
        with take_snapshot(root) as taken:
            yield taken


@pytest.fixture(scope="module")
def runner(sample, snapshot):
    return sample.runner(snapshot)


def session_for(runner, snapshot, *, trusted):
    settings = settings_for()
    spec = SandboxSpec(snapshot, settings, runner.needs(snapshot.root), trusted)
    return open_session(settings.sandbox, spec)


@pytest.fixture(scope="module")
def session(runner, snapshot):
    with session_for(runner, snapshot, trusted=False) as opened:
        yield opened


@pytest.fixture(scope="module")
def verdicts(runner, session):
    return runner.verdicts(session, ())


def trace(runner, snapshot, arguments=(), current=()):
    with session_for(runner, snapshot, trusted=True) as session:
        return runner.trace(session, arguments, current)


def with_body(sample, snapshot, body):
    source = snapshot.read(sample.source)
    return {sample.source: source.replace(sample.body.encode(), body.encode())}


def line_of_body(sample, snapshot):
    return snapshot.read(sample.source).decode().partition(sample.body)[0].count("\n") + 1


def exit_code_of(command, runner, session, changes):
    copy = session.new_copy(changes)
    for toolchain in runner.needs(session.snapshot.root).toolchains:
        if toolchain.furnish:
            toolchain.furnish(copy.scratch / "home")
    process = session.start(["sh", "-c", command], copy, Access())
    return finish(process, 120).exit_code


def test_the_registry_chooses_it_for_its_project(sample, snapshot):
    assert type(runner_for(snapshot)) is sample.runner


def test_a_project_of_its_own_needs_no_files_above(runner, snapshot):
    needs = runner.needs(snapshot.root)
    assert (needs.name, needs.files_above, needs.fails_without_them) == (runner.name, (), False)


def test_tests_configuration_and_source_are_told_apart(sample, runner):
    paths = (sample.source, sample.config, sample.double.path)
    assert list(filter(runner.is_test_file, paths)) == [sample.double.path]
    assert list(filter(runner.is_config, paths)) == [sample.config]
    assert runner.is_test_file(f"not/yet/{sample.double.path}")
    assert not runner.is_inline(sample.double)
    assert sample.source.endswith(runner.extensions)


def test_source_of_gives_that_test_only(sample, runner):
    assert sample.assertion in runner.source_of(sample.double)
    assert sample.half.short_name in runner.source_of(sample.half)
    assert sample.assertion not in runner.source_of(sample.half)
    assert runner.source_of(TestId(f"{sample.double.path}::gone")) == ""
    assert runner.source_of(TestId(f"gone/{sample.double}")) == ""


def test_changes_that_reach_into_the_runner_are_noticed(sample, snapshot, runner):
    def is_tampering(body):
        after = with_body(sample, snapshot, body)[sample.source]
        return runner.is_tampered_with(sample.source, snapshot.read(sample.source), after)

    assert is_tampering(sample.tampering)
    assert not is_tampering(sample.wrong)
    assert runner.is_injected(sample.injected)
    assert not runner.is_injected(f"more/{sample.source}")


def test_a_trace_has_the_outcome_and_the_lines_of_each_test(sample, snapshot, runner):
    run = trace(runner, snapshot)
    results, line = run.records.results, line_of_body(sample, snapshot)
    outcomes = {sample.double: "passed", sample.half: "passed", sample.skipped: "skipped"}
    assert {test: result.outcome for test, result in results.items()} == outcomes
    assert set(run.selected) == set(run.whole_files[sample.double.path]) == set(outcomes)
    assert all(isinstance(test, TestId) for test in run.selected)

    def runs_the_body(test):
        spans = (run.records.spans[id] for id in results[test].spans)
        return any(span.path == sample.source and line in span.lines for span in spans)

    assert list(filter(runs_the_body, results)) == [sample.double]


def test_current_tests_are_selected_but_not_traced_again(sample, snapshot, runner):
    run = trace(runner, snapshot, current=[sample.double])
    assert set(run.selected) - set(run.records.results) == {sample.double}


def test_an_empty_selection_is_explained(sample, snapshot, runner):
    run = trace(runner, snapshot, sample.matches_nothing)
    assert not run.selected
    error = runner.why_no_tests(run, sample.matches_nothing, "the program")
    assert isinstance(error, SkillForgeError)
    assert sample.matches_nothing[-1] in error.cause


@pytest.mark.parametrize("fresh", [False, True])
def test_a_failed_verdict_leaves_no_trace_on_the_next(sample, snapshot, verdicts, fresh):
    tests = [sample.half, sample.double]
    failed = verdicts.verdict(with_body(sample, snapshot, sample.wrong), tests, 0, fresh, None)
    assert (failed.outcome, failed.passed) == ("failed", (sample.half,))
    [failure] = failed.failures
    assert failure.test == sample.double
    assert sample.double.path in {frame.path for frame in failure.frames}
    passed = verdicts.verdict({}, tests, 0, fresh, None)
    assert (passed.outcome, passed.passed, passed.failures) == ("passed", tuple(tests), ())


def test_a_run_stops_at_max_failures(sample, snapshot, verdicts):
    changes = with_body(sample, snapshot, sample.wrong)
    verdict = verdicts.verdict(changes, [sample.double, sample.half], 0, False, 1)
    assert (verdict.outcome, verdict.passed) == ("failed", ())


@pytest.mark.parametrize(
    ("body", "reason"),
    [("endless", "timeout"), ("crashing", "crash"), ("unparsable", None)],
)
def test_a_run_that_does_not_finish_is_inconclusive(sample, snapshot, verdicts, body, reason):
    changes = with_body(sample, snapshot, getattr(sample, body))
    verdict = verdicts.verdict(changes, [sample.double], 0, False, None)
    assert (verdict.outcome, verdict.reason) == ("inconclusive", reason or sample.not_loaded)


def test_a_skipped_or_missing_test_is_inconclusive(sample, verdicts):
    missing = TestId(f"{sample.double.path}::gone")
    for test, reason in ((sample.skipped, "skipped"), (missing, "missing test")):
        verdict = verdicts.verdict({}, [sample.double, test], 0, False, None)
        assert (verdict.outcome, verdict.reason) == ("inconclusive", reason)


def test_outcomes_cover_every_test_of_a_file(sample, snapshot, verdicts):
    found = verdicts.outcomes(with_body(sample, snapshot, sample.wrong), [sample.double.path], 120)
    assert found == {sample.double: False, sample.half: True, sample.skipped: False}


def test_the_command_for_a_person_runs_just_those_tests(sample, snapshot, runner, session):
    wrong = with_body(sample, snapshot, sample.wrong)
    assert exit_code_of(runner.command([sample.double]), runner, session, {}) == 0
    assert exit_code_of(runner.command([sample.double]), runner, session, wrong) not in (0, None)
    assert exit_code_of(runner.command([sample.half]), runner, session, wrong) == 0


def test_the_command_for_an_agent_runs_the_suite(sample, snapshot, runner, session):
    wrong = with_body(sample, snapshot, sample.wrong)
    assert exit_code_of(runner.suite_command(()), runner, session, {}) == 0
    assert exit_code_of(runner.suite_command(()), runner, session, wrong) not in (0, None)
