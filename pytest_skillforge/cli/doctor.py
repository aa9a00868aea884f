"""`doctor`: check each thing that a run needs, and name the fix for what fails."""

import dataclasses
import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from pytest_skillforge.base import Funnel, SkillForgeError, Store
from pytest_skillforge.cli.options import SuiteCommand, with_settings
from pytest_skillforge.lab.factory import open_lab
from pytest_skillforge.lab.preflight import prove_most_tests_pass
from pytest_skillforge.models.factory import check_endpoint
from pytest_skillforge.pipeline import open_context
from pytest_skillforge.repo import Checkout, take_snapshot
from pytest_skillforge.runners.registry import left_out_runners, runner_for
from pytest_skillforge.sandbox.backends import choose_backend, names_an_image
from pytest_skillforge.sandbox.interpreter import inspect_interpreter
from pytest_skillforge.serve.diagnosis import hook_checks
from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.sandbox import SandboxSettings
from pytest_skillforge.stages.repair.outside_agent import find_agent
from pytest_skillforge.trace.stage import ensure_trace
from skillforge_runtime.base import printable

_MODEL_SETTINGS = ("model", "base_url", "model_command", "request_timeout")
_AGENT_SETTINGS = ("agent_command", "agent_env", "agent_mount")


@click.command("doctor", cls=SuiteCommand)
@with_settings(SandboxSettings, *_MODEL_SETTINGS, *_AGENT_SETTINGS)
def doctor_command(root: Path, settings: Settings) -> None:
    """Check the interpreter, the suite, the sandbox, the model and the hooks.

    A named model is asked for one reply of a few tokens. An outside agent is looked for in the
    sandbox, but not started. Each installed hook is sent a task and a tool call.
    """
    healthy = True
    checks = {"interpreter": _interpreter, "suite": _suite, "sandbox": _sandbox}
    if settings.agent_command:
        checks["agent"] = _agent
    for title, check in checks.items():
        if healthy:
            healthy = _report(title, partial(check, root, settings))
        else:
            click.echo(f"skipped {title}: it needs what failed above")
    if not settings.model:
        click.echo("skipped model: none is named, so a run builds measured skills only")
    else:
        healthy &= _report("model", partial(check_endpoint, settings, root))
    for title, hook_check in hook_checks(root).items():
        healthy &= _report(title, hook_check)
    if not healthy:
        raise click.exceptions.Exit(1)


def _report(title: str, check: Callable[[], str]) -> bool:
    try:
        click.echo(f"ok      {title}: {check()}")
    except SkillForgeError as error:
        click.echo(printable(f"FAILED  {title}: {error.cause}"))
        click.echo(textwrap.indent(f"Fix: {error.next_step}", " " * 8))
        return False
    return True


def _interpreter(root: Path, settings: Settings) -> str:
    if names_an_image(settings):
        return "the image's own"
    runner = runner_for(Checkout(root), settings)
    needs = runner.needs(root)
    interpreter = inspect_interpreter(root, settings, needs.package)
    python = f"{interpreter.python} (Python {'.'.join(map(str, interpreter.version[:2]))})"
    others = [f"{it.program} ({it.version})" for it in needs.toolchains]
    problems = left_out_runners(Checkout(root), settings)
    return ", ".join([python] * (".py" in runner.extensions) + others) + "".join(
        f"\nskipped some tests: {it.cause}\n        Fix: {it.next_step}" for it in problems
    )


def _suite(root: Path, settings: Settings) -> str:
    store, funnel = Store.of(root), Funnel()
    with store.writing(), take_snapshot(root) as snapshot:
        trace = ensure_trace(snapshot, settings, store, funnel, recheck=True)
        if funnel.alarm:
            raise funnel.alarm
        return (
            f"{len(trace.passing):,} of {len(trace.tests):,} tests pass, "
            f"and reach {len(trace.reach):,} functions"
        )


def _sandbox(root: Path, settings: Settings) -> str:
    backend, store = choose_backend(settings), Store.of(root)
    chosen = dataclasses.replace(settings, sandbox=backend)
    with store.writing(), open_context(root, chosen, store, Funnel()) as context:
        prove_most_tests_pass(context.lab, context.trace.passing)
        isolation = " (no isolation)" if backend == "local" else ""
        return f"{backend}{isolation}; a planted error in the copy fails a test"


def _agent(root: Path, settings: Settings) -> str:
    chosen = dataclasses.replace(settings, sandbox=choose_backend(settings))
    with take_snapshot(root) as snapshot, open_lab(snapshot, chosen) as lab:
        return f"{find_agent(lab, settings)} is in the sandbox"
