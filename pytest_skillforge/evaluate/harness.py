"""A task as SWE-bench's harness needs it: with an image, a script that tests, and a log parser."""

import shlex

from pytest_skillforge.base import digest
from pytest_skillforge.evaluate.swebench import Instance
from pytest_skillforge.evaluate.tasks import Task
from pytest_skillforge.repo import Overlay, make_patch, moved_under, prefix_of
from pytest_skillforge.runners.registry import runner_arguments
from pytest_skillforge.stages.context import Context
from skillforge_runtime.base import TestId

# By runner: the option that prints each test's outcome, and the harness's parser for that.
_REPORTING = {"pytest": ("-rA", "parse_log_pytest"), "unittest": ("-v", "parse_log_django")}
_DJANGO_REPORTING = ("--verbosity=2", "parse_log_django")
# The published images keep the project in /testbed, and its packages in this environment.
_SCRIPT = """\
#!/bin/bash
set -uxo pipefail
[ -d /opt/miniconda3/envs/testbed ] && source /opt/miniconda3/bin/activate testbed
cd /testbed
{apply_tests}
cd {folder}
: '>>>>> Start Test Output'
{command}
: '>>>>> End Test Output'
"""


def instance_of(task: Task, context: Context) -> Instance:
    """What a task file gave stays as it was, so that the harness grades by the published tests."""
    snapshot, settings = context.snapshot, context.settings
    prefix, read = prefix_of(snapshot.root), Overlay(snapshot, task.start).read
    option, parser = _REPORTING.get(context.runner.name, _DJANGO_REPORTING)
    files = dict.fromkeys(TestId(it.path) for it in task.fail_to_pass + task.pass_to_pass)
    arguments = [*runner_arguments(settings, snapshot.root), option]
    test_patch = moved_under(prefix, make_patch(read, task.hidden, exact=True))
    end = f"END_{digest(test_patch)}"
    published = f"sweb.eval.x86_64.{task.id}:latest".lower().replace("__", "_1776_")
    ours = Instance(
        instance_id=task.id,
        repo=snapshot.root.name,
        base_commit=task.base or snapshot.digest,
        problem_statement=task.statement,
        patch=moved_under(prefix, make_patch(read, task.fix, exact=True)),
        test_patch=test_patch,
        FAIL_TO_PASS=task.fail_to_pass,
        PASS_TO_PASS=task.pass_to_pass,
        bug_patch=moved_under(prefix, task.bug_patch),
        image=settings.image or f"swebench/{published}",
        log_parser=parser,
        eval_type="pass_and_fail",
        eval_script=_SCRIPT.format(
            apply_tests=f"git apply - <<'{end}'\n{test_patch}{end}" if test_patch else "",
            folder=shlex.quote(f"./{prefix}"),
            command=context.runner.command(list(files), arguments),
        ),
    )
    if task.given is None:
        return ours
    return ours.model_copy(update={key: value for key, value in task.given if value})
