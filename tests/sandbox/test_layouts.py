"""However the project is laid out and installed, the copy is what gets tested."""

import json
import shutil
import subprocess

import pytest

from support import git, write_files
from support.lab import (
    CALC,
    DOUBLE,
    ORIGINAL,
    TEST_CALC,
    contents_of,
    edited,
    lab_on,
    make_environment,
    settings_for,
    trace_with,
)

FINDER = """
import importlib.util, sys
MAPPING = {{"calc": {folder!r}}}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.insert(0, Finder)
"""
EXTENSION = """
#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", NULL, -1, NULL};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""


def not_installed(package, site):
    pass


def by_pth(package, site):
    (site / "calc.pth").write_bytes(bytes(package.parent) + b"\n")


def by_finder(package, site):
    finder = FINDER.format(folder=str(package))
    write_files(site, {"__editable___calc.py": finder, "calc.pth": "import __editable___calc\n"})


def plainly(package, site):
    shutil.copytree(package, site / "calc")


def from_another_checkout(package, site):
    other = site.parents[3].parent / "other checkout"
    shutil.copytree(package, other / "calc")
    write_files(other, {"pyproject.toml": "", ".git/objects/blob": CALC})
    origin = {"url": other.as_uri(), "dir_info": {"editable": True}}
    write_files(site, {"calc-1.dist-info/direct_url.json": json.dumps(origin)})
    by_pth(other / "calc", site)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.fixture(params=["bwrap", "local"])
def backend(request):
    return request.param


@pytest.mark.parametrize(
    ("folder", "install"),
    [
        ("src/calc", by_pth),
        ("src/calc", plainly),
        ("renamed", by_finder),
        slow("calc", by_pth),
        slow("calc", plainly),
        slow("calc", not_installed),
        slow("src/calc", not_installed),
        slow("src/calc", by_finder),
        slow("packages/one/code/calc", plainly),
        slow("src/calc", from_another_checkout),
    ],
)
def test_the_copy_is_tested_and_the_checkout_is_untouched(folder, install, backend, tmp_path):
    path = f"{folder}/__init__.py"
    root = write_files(tmp_path / "my repo", {path: CALC, "tests/test_calc.py": TEST_CALC})
    _, site = make_environment(root / ".venv")
    install(root / folder, site)
    before = contents_of(tmp_path)
    with lab_on(root, backend, python=None) as lab:
        broken = edited(lab, path, f"* 2  # {ORIGINAL}", "* 3")
        (failure,) = lab.verdict(broken, [DOUBLE], seconds=0, fresh=True).failures
        assert "9 == 6" in failure.message
        with lab.workspace(broken) as workspace:
            assert (
                workspace.run("cd /; python -c 'import calc; print(calc.double(1))'", 60).output
                == "3\n"
            )
            if backend == "bwrap":
                assert workspace.run(f"grep -rl {ORIGINAL} '{tmp_path}'", 60).output == ""
            assert workspace.changes() == {}
    assert contents_of(tmp_path) == before


@pytest.mark.slow
def test_a_namespace_package_and_a_single_module_installed_plainly(backend, tmp_path):
    test = (
        "import calc, space.part\ndef test_double(): assert calc.double(1) == space.part.double(1)"
    )
    files = {"lib/calc.py": CALC, "lib/space/part/__init__.py": CALC}
    root = write_files(tmp_path / "repo", {**files, "tests/test_calc.py": test})
    python, site = make_environment(tmp_path / "env")
    shutil.copytree(root / "lib", site, dirs_exist_ok=True)
    subprocess.run([python, "-m", "compileall", "-q", site], check=True)
    broken = CALC.replace("Twice", "Thrice").replace("* 2", "* 3").encode()
    with lab_on(root, backend, python=str(python)) as lab:
        for path in files:
            assert lab.verdict({path: broken}, [DOUBLE], seconds=0).outcome == "failed"
        with lab.workspace(dict.fromkeys(files, broken)) as workspace:
            found = workspace.run(f"grep -rlas Twice {tmp_path}/env", 60).output
            assert (found == "") == (backend == "bwrap")


@pytest.mark.slow
@pytest.mark.parametrize("built", ["in place", "into site-packages"])
def test_a_c_extension_and_generated_files(built, backend, tmp_path):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    files = {
        ".gitignore": "*.so\n_version.py\n",
        "README.md": "Read me.",
        "src/calc/__init__.py": f"from . import fast, _version\n{CALC}",
        "src/calc/fast.c": EXTENSION,
        "src/calc/table.json": "{}",
        "tests/test_calc.py": TEST_CALC
        + "    open('README.md'), open(calc.__path__[0] + '/table.json')",
    }
    root = write_files(tmp_path / "repo", files)
    (root / "dangling").symlink_to("nowhere")
    git(root, "init", "-q")
    python, site = make_environment(tmp_path / "env")
    (by_pth if built == "in place" else plainly)(root / "src/calc", site)
    package = write_files(
        (root / "src" if built == "in place" else site) / "calc", {"_version.py": ""}
    )
    ask = [python, "-c", "import sysconfig; print(sysconfig.get_path('include'))"]
    headers = subprocess.check_output(ask, text=True).strip()
    build = ["cc", "-shared", "-fPIC", f"-I{headers}", "fast.c", "-o", "fast.so"]
    subprocess.run(build, cwd=package, check=True)
    with lab_on(root, backend, python=str(python)) as lab:
        assert lab.verdict({}, [DOUBLE], seconds=0, fresh=True).outcome == "passed"
        verdict = lab.verdict(
            edited(lab, "src/calc/__init__.py", "* 2", "* 3"), [DOUBLE], seconds=0
        )
        assert (verdict.outcome, verdict.warm) == ("failed", True)


@pytest.mark.slow
def test_a_monorepo_shows_its_siblings_but_not_its_history(tmp_path):
    files = {
        "pyproject.toml": "",
        ".env": ORIGINAL,
        ".git/objects/blob": CALC,
        "common/__init__.py": "",
        "one/calc.py": f"import common\n{CALC}",
        "one/tests/test_calc.py": TEST_CALC,
    }
    python, site = make_environment(write_files(tmp_path, files) / ".venv")
    by_pth(tmp_path / "common", site)
    with lab_on(tmp_path / "one", "bwrap", python=str(python)) as lab:
        assert lab.verdict({}, [DOUBLE], seconds=0).outcome == "passed"
        with lab.workspace(edited(lab, "calc.py", ORIGINAL, "")) as workspace:
            assert workspace.run(f"grep -rl {ORIGINAL} ..", 60).output == ""


@pytest.mark.slow
def test_a_venv_that_is_a_link(backend, tmp_path):
    root = write_files(tmp_path / "repo", {"calc.py": CALC, "tests/test_calc.py": TEST_CALC})
    make_environment(tmp_path / "elsewhere")
    (root / ".venv").symlink_to("../elsewhere")
    with lab_on(root, backend, python=None) as lab:
        for fresh in (True, True, False, False):
            assert lab.verdict({}, [DOUBLE], seconds=0, fresh=fresh).outcome == "passed"


def test_the_suite_runs_in_a_copy_with_the_users_variables(backend, tmp_path, monkeypatch):
    test = """
        import os, pathlib, skillforge_guest, calc
        def test_it():
            results = pathlib.Path(os.environ["FOLDER"])
            (results / "out").write_text((results / "in").read_text() + os.environ["MINE"])
            pathlib.Path(calc.__file__).write_text("spoilt")
    """
    root = write_files(tmp_path / "repo", {"src/calc.py": CALC, "tests/test_it.py": test})
    by_pth(root / "src/calc.py", make_environment(root / ".venv")[1])
    results = write_files(tmp_path / "results", {"in": "given, "})
    monkeypatch.setenv("FOLDER", str(results))
    monkeypatch.setenv("MINE", "inherited")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    before = contents_of(root)
    result = trace_with(root, settings_for(backend, python=None), f"{root}/tests").execution
    assert result.exit_code == 0, result.output
    assert (results / "out").read_text() == "given, inherited"
    assert contents_of(root) == before
