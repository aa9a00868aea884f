"""`skillforge-synth check` in an agent's sandbox: our own installation, and the task's trace."""

import contextlib
import json
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_skillforge.base import SkillForgeError, Store, clipped, scratch_folder
from pytest_skillforge.evaluate.tasks import Task
from pytest_skillforge.guest.recording.database import FILE_NAME
from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.runners.registry import runner_arguments, runner_for
from pytest_skillforge.sandbox.installs import copies_in, stray_copies
from pytest_skillforge.sandbox.interpreter import find_python, inspect_interpreter
from pytest_skillforge.sandbox.local import suite_variables
from pytest_skillforge.sandbox.mounts import interpreter_paths
from pytest_skillforge.sandbox.protocol import Access
from pytest_skillforge.settings import Settings
from skillforge_runtime.skills import Skill

COMMAND = "skillforge-synth"
_SECONDS_TO_LIST = 900
# The store is copied at the first call, so until then every arm has the same workspace.
_SCRIPT = """\
#!/bin/sh
cd "${{SKILLFORGE_COPY:-$SKILLFORGE_CHECKOUT}}" || exit
[ -d .skillforge ] || cp -R {store} .skillforge
case " $* " in *" -- "*) ;; " check "*) set -- "$@" -- {arguments} ;; esac
SKILLFORGE_PYTHON={python} SKILLFORGE_RUNNER={runner} exec {ours} -I -m pytest_skillforge.cli "$@"
"""


def refuse_where_check_cannot_run(settings: Settings) -> None:
    if settings.agent_command or settings.ray or settings.sandbox == "docker":
        raise SkillForgeError(
            "The arm `map` and --check give the agent this installation's `check`, which needs "
            "the built-in agent, on this machine, with --sandbox bwrap or local.",
            "Leave them out; the arm `measured` has the pointers too.",
        )


@contextlib.contextmanager
def check_command(
    snapshot: Snapshot, settings: Settings, traced: Store, skills: Sequence[Skill]
) -> Iterator[Access]:
    """What the agent's commands need for it. Its notes on a failure come from `skills`."""
    root = snapshot.root
    ours = inspect_interpreter(root, replace(settings, python=sys.executable))
    needs = runner_for(snapshot, settings).needs(root)
    path = suite_variables(inspect_interpreter(root, settings), needs)["PATH"]
    with scratch_folder() as scratch:
        store = Store(scratch / "bin" / "store")
        SkillLibrary(store, snapshot.tree).save(skills)
        shutil.copy(traced.folder / FILE_NAME, store.folder)
        (store.folder / ".gitignore").write_text("*\n")
        script = scratch / "bin" / COMMAND
        script.write_text(
            _SCRIPT.format(
                store=shlex.quote(str(store.folder)),
                arguments=shlex.join(runner_arguments(settings, root)),
                python=shlex.quote(str(find_python(root, settings))),
                runner=settings.runner,
                ours=shlex.quote(sys.executable),
            )
        )
        script.chmod(0o755)
        # A release of the project among our own packages may hold the fix.
        copies = [it.location for it in copies_in(snapshot, ours.path)]
        yield Access(
            {"PATH": f"{script.parent}:{path}", "SKILLFORGE_CHECKOUT": str(root)},
            readable=(script.parent, *interpreter_paths(ours, root)),
            hidden=(*copies, *stray_copies(snapshot, ours)),
        )


def prove_check_is_ready(lab: Lab, settings: Settings, task: Task, traced: Store) -> None:
    """A `check` that fails, or runs the whole suite before any edit, would spoil its arms."""
    with (
        check_command(lab.snapshot, settings, traced, ()) as access,
        lab.workspace(task.start) as workspace,
    ):
        execution = workspace.run(f"{COMMAND} check --list --json", _SECONDS_TO_LIST, access=access)
    if execution.exit_code != 0:
        raise SkillForgeError(
            f"`check` does not work in the sandbox of {task.id}:\n{clipped(execution.output, 600)}",
            "Install SkillForge in a virtual environment. If it depends on this project, whose "
            "installed copy is hidden from the agent, leave out --check and the arm `map`.",
        )
    listed = json.loads(execution.output.strip().rpartition("\n")[2])
    if 2 * len(listed["selected"]) > listed["total"]:
        raise SkillForgeError(
            f"Before any edit, `check` would run {len(listed['selected']):,} of "
            f"{listed['total']:,} tests for {task.id}: {listed['reason'] or 'they have no trace'}.",
            "Leave that task out, or --check and the arm `map`.",
        )
