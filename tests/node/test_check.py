"""`check` with the runners that the whole loop's test does not use."""

import json

import pytest

from support import synth, write_files
from support.runner_cases.node import SAMPLES

pytestmark = pytest.mark.slow


def checked(root, *options):
    return json.loads(synth(root, "check", "--json", *options, check=False).stdout)


@pytest.mark.parametrize("name", ["jest", "mocha", "node-test"])
def test_it_runs_what_an_edit_reaches_and_new_tests_and_writes_nothing(name, tmp_path):
    sample = SAMPLES[name]
    sample.prepare(write_files(tmp_path, sample.files))
    assert checked(tmp_path)["total"] == 3
    source, new = tmp_path / sample.source, sample.double.path.replace("calc", "more")
    source.write_text(source.read_text().replace(sample.body, sample.wrong))
    found = checked(tmp_path, "-x")
    assert (found["selected"], found["failed"]) == ([sample.double], [sample.double])

    (tmp_path / new).write_text((tmp_path / sample.double.path).read_text())
    found = checked(tmp_path)
    assert (len(found["selected"]), found["total"]) == (4, 6)
    assert set(found["failed"]) == {sample.double, f"{new}::{sample.double.name}"}

    source.write_text(source.read_text().replace(sample.wrong, sample.unparsable))
    result = synth(tmp_path, "check", check=False)
    assert result.returncode
    assert "SyntaxError" in result.stdout
    files = {str(it.relative_to(tmp_path)) for it in tmp_path.rglob("*") if it.is_file()}
    assert {it for it in files if not it.startswith(".skillforge/")} == {*sample.files, new}
