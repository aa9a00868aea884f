"""Our files against the `swebench` package, in both directions."""

import json
import os
import subprocess
import sys

import pytest

from pytest_skillforge.evaluate.plan import Folders
from support import clean_environment, git, synth
from support.history import STATEMENTS, shop_with_history, solver
from support.model_server import model_server

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def harness():
    pytest.importorskip("swebench")
    from swebench.harness import utils

    return utils


@pytest.fixture(scope="module")
def evaluated(harness, tmp_path_factory):
    """Tasks as the package collects and saves them, and our evaluation of those."""
    from datasets import Dataset
    from swebench.types import SWEbenchInstance

    folder = tmp_path_factory.mktemp("swebench")
    root = folder / "shop"
    commits = shop_with_history(root)
    new_tests = {
        "discounted": "tests/test_prices.py::test_hidden_cap",
        "label": "tests/test_padding.py::test_hidden_padding",
    }
    instances = [
        dict.fromkeys(SWEbenchInstance.__annotations__, "")
        | SWEbenchInstance(
            instance_id=f"example__shop-{name}",
            base_commit=git(root, "rev-parse", f"{commits[name]}^").strip(),
            problem_statement=STATEMENTS[name],
            patch=git(root, "show", "--format=", commits[name], "--", ".", ":!tests"),
            test_patch=git(root, "show", "--format=", commits[name], "--", "tests"),
            FAIL_TO_PASS=json.dumps([test]),
            PASS_TO_PASS=json.dumps(["tests/test_prices.py::test_label"]),
        )
        for name, test in new_tests.items()
    ]
    Dataset.from_list(instances).to_json(folder / "tasks.jsonl")
    assert harness.load_swebench_dataset(str(folder / "tasks.jsonl")) == instances
    with model_server(solver(solves=lambda it: STATEMENTS["label"] in it.text)) as server:
        model = ("--model", "solver", "--base-url", server.url, "--sandbox", "local")
        arguments = ("--tasks", folder / "tasks.jsonl", "--arm", "none-again", "--json")
        result = json.loads(synth(root, "eval", *model, *arguments).stdout)
    return root, instances, result


def test_we_read_its_tasks_and_it_reads_ours(harness, evaluated):
    root, instances, result = evaluated
    ours = harness.load_swebench_dataset(str(Folders(root).results(result["id"]) / "tasks.jsonl"))
    assert len(ours) == 2
    for written, original in zip(ours, instances, strict=True):
        for key in original.keys() - {"repo", "environment_setup_commit"}:
            assert written[key] == original[key]
        image = (
            f"swebench/sweb.eval.x86_64.{original['instance_id'].replace('__', '_1776_')}:latest"
        )
        assert harness.make_test_spec(written).image == image


def test_it_grades_our_predictions_as_we_do(harness, evaluated, tmp_path):
    from swebench.harness import grading

    root, _, result = evaluated
    folder = Folders(root).results(result["id"])
    tasks = harness.load_swebench_dataset(str(folder / "tasks.jsonl"))
    predictions = harness.get_predictions_from_file(
        str(folder / "predictions.none.1.jsonl"), str(folder / "tasks.jsonl"), "test"
    )
    theirs = {}
    for task, prediction in zip(tasks, predictions, strict=True):
        assert prediction["instance_id"] == task["instance_id"]
        assert prediction["model_name_or_path"] == "solver.none.1"
        copy = tmp_path / task["instance_id"]
        git(tmp_path, "clone", "--quiet", root, copy)
        git(copy, "checkout", "--quiet", task["base_commit"])
        if patch := prediction["model_patch"]:
            subprocess.run(["git", "apply"], cwd=copy, input=patch.encode(), check=True)
        spec, log = harness.make_test_spec(task), tmp_path / "log"
        variables = clean_environment()
        variables["PATH"] = f"{os.path.dirname(sys.executable)}:{variables['PATH']}"
        with log.open("wb") as output:
            script = spec.eval_script.replace("cd /testbed", ":")
            command = ["bash", "-c", script]
            subprocess.run(command, cwd=copy, env=variables, stdout=output, stderr=output)
        report = grading.get_eval_report(spec, prediction, str(log), True)[task["instance_id"]]
        assert report["patch_successfully_applied"]
        theirs[task["instance_id"]] = report["resolved"]
    ours = {it["task"]: it["resolved"] for it in result["outcomes"] if it["arm"] == "none"}
    assert theirs == ours == {"example__shop-discounted": False, "example__shop-label": True}
