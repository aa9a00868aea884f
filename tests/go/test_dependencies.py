"""A dependency in a module cache of the test's own, beside a published copy of the module."""

import subprocess
import zipfile

import pytest

from support.go import module
from support.lab import ids, lab_on, usable

pytestmark = pytest.mark.slow

PUBLISHED = {
    "example.com/dep": "package dep\nfunc Two() int { return 2 }\n",
    "example.com/m": 'package m\nconst Answer = "the published answer"\n',
}
FILES = {
    "m.go": 'package m\nimport "example.com/dep"\nfunc Four() int { return 2 * dep.Two() }\n',
    "m_test.go": 'package m\nimport "testing"\nfunc TestFour(t *testing.T) { Four() }\n',
}


def publish(folder):
    for name, source in PUBLISHED.items():
        versions = folder / name / "@v"
        versions.mkdir(parents=True)
        (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
        (versions / "v1.0.0.mod").write_text(f"module {name}\n")
        with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
            archive.writestr(f"{name}@v1.0.0/go.mod", f"module {name}\n")
            archive.writestr(f"{name}@v1.0.0/a.go", source)
    return folder.as_uri()


def test_a_dependency_is_read_only_and_compiled_and_the_answer_is_hidden(tmp_path, monkeypatch):
    usable("bwrap")
    root, cache = module(tmp_path, FILES), tmp_path / "modules"
    monkeypatch.setenv("GOPROXY", publish(tmp_path / "proxy"))
    monkeypatch.setenv("GOMODCACHE", str(cache))
    monkeypatch.setenv("GOSUMDB", "off")
    subprocess.run(["go", "get", "-modcacherw", "example.com/dep@v1.0.0"], cwd=root, check=True)
    download = ["go", "mod", "download", "-modcacherw", "example.com/m@v1.0.0"]
    subprocess.run(download, cwd=tmp_path, check=True)
    assert (cache / "example.com/m@v1.0.0/a.go").exists()
    with lab_on(root, "bwrap") as lab:
        assert lab.verdict({}, ids("m_test.go::TestFour"), seconds=0).outcome == "passed"
        with lab.workspace({}) as workspace:
            shown = workspace.run(f"find {cache} -size +0 -name a.go -o -size +0 -name '*.zip'", 60)
            assert sorted(it.removeprefix(str(cache)) for it in shown.output.splitlines()) == [
                "/cache/download/example.com/dep/@v/v1.0.0.zip",
                "/example.com/dep@v1.0.0/a.go",
            ]
            assert workspace.run(f"touch {cache}/example.com/dep@v1.0.0/a.go", 60).exit_code
            built = workspace.run("go build -v .", 300)
    assert (built.exit_code, built.output) == (0, "example.com/m\n")
