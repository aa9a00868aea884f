"""The user's image or Dockerfile, and the image built from the suite's packages."""

import json
import shutil
import socket
import subprocess
import sys
import zipfile
from importlib import metadata

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.repo.snapshot import take_snapshot
from pytest_skillforge.sandbox.docker.packages import packages_of
from pytest_skillforge.sandbox.interpreter import inspect_interpreter
from pytest_skillforge.settings.sandbox import SandboxSettings
from support import synth, write_files
from support.engine import engine_image
from support.lab import CALC, DOUBLE, ORIGINAL, edited, lab_on

SITE = "$(python -c 'import site; print(site.getsitepackages()[0])')"
SOURCE = "src/calc/__init__.py"
# Each puts the original in the image, along with a version file that only a build makes.
INSTALLS = {
    "editable checkout": f"""
        COPY . /testbed
        RUN cd /testbed && echo /testbed/src > {SITE}/calc.pth \\
            && mkdir .git build && cp {SOURCE} .git/object && cp -r src/calc build/ \\
            && echo 'built = 7' > src/calc/_version.py
    """,
    "plain install": f"""
        COPY src/calc /var/leftover/calc
        RUN cp -r /var/leftover/calc {SITE} && echo 'built = 7' > {SITE}/calc/_version.py \\
            && python -c 'import calc'
    """,
    "environment in the checkout": """
        COPY . /app
        WORKDIR /app
        RUN python -m venv --without-pip --system-site-packages .venv \\
            && cd .venv/lib/python*/site-packages && echo /app/src > calc.pth \\
            && echo 'built = 7' > /app/src/calc/_version.py
    """,
}


def dockerfile(folder, steps):
    write_files(folder, {"Dockerfile": f"FROM {engine_image()}\n{steps}\n"})
    return str(folder / "Dockerfile")


def install(site, name, files, *, tag="py3-none-any", info=None):
    """A distribution as an installer leaves it."""
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        **(info or {}),
    }
    files = files | {f"{name}-1.0.dist-info/{path}": text for path, text in about.items()}
    files[f"{name}-1.0.dist-info/RECORD"] = "".join(f"{path},,\n" for path in files)
    write_files(site, files)
    return files


def editable(project):
    return {
        "direct_url.json": json.dumps({"url": project.as_uri(), "dir_info": {"editable": True}})
    }


@pytest.fixture
def site(root, tmp_path):
    """The repository's .venv: pytest, itself, a sibling, a private and a compiled package."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    [site] = root.glob(".venv/lib/python*/site-packages")
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        for file in metadata.files(name):
            if ".." not in file.parts and file.suffix != ".pyc":
                (site / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file.locate(), site / file)
    sibling = write_files(tmp_path / "sibling", {"sibling/__init__.py": "", "sibling/.env": "k"})
    install(site, "calc", {"calc.pth": f"{root}/src\n"}, info=editable(root))
    install(site, "sibling", {"sibling.pth": f"{sibling}\n"}, info=editable(sibling))
    origin = {"direct_url.json": '{"url": "https://dummy-token@example.invalid"}'}
    install(site, "private", {"private.py": "word = 'patched'\n"}, info=origin)
    install(site, "native", {"native.py": "word = 'host'\n"}, tag="cp311-cp311-macosx_11_0_arm64")
    return site


@pytest.mark.parametrize("is_editable", [True, False])
def test_packages_are_sorted_and_the_repository_stays_out(root, site, is_editable):
    if not is_editable:
        shutil.rmtree(site / "calc-1.0.dist-info")
        (site / "calc.pth").unlink()
        install(site, "calc", {"calc/__init__.py": CALC})
    with take_snapshot(root) as snapshot:
        packages = packages_of(snapshot, inspect_interpreter(root, SandboxSettings()))
    assert packages.compiled == ["native==1.0"]
    assert "_pytest/main.py" in packages.files
    assert {it for it in packages.files if it.startswith(("calc", "sib", "private", "nat"))} == {
        "calc-1.0.dist-info/METADATA",
        "sibling-1.0.dist-info/METADATA",
        "sibling/__init__.py",
        "private.py",
        "private-1.0.dist-info/METADATA",
        "private-1.0.dist-info/WHEEL",
    }


def test_an_image_is_built_from_the_packages_and_kept(root, site, tmp_path, client, capsys, caplog):
    install(site, "maconly", {"maconly.py": ""}, tag="cp311-cp311-macosx_11_0_arm64")
    base = tmp_path / "base"
    files = install(tmp_path / "wheel", "native", {"native.py": "word = 'image'\n"})
    dockerfile(base, "COPY *.whl /wheels/\nENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels")
    with zipfile.ZipFile(base / "native-1.0-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    tag = "localhost/skillforge-test-base:latest"
    client.images.build(path=str(base), tag=tag, rm=True, labels={"skillforge.inputs": "base"})
    script = (
        "import native, private, sibling, importlib.metadata as m;"
        "print(native.word, private.word, m.version('calc'))"
    )

    def words():
        with (
            lab_on(root, "docker", image=None, base_image=tag) as lab,
            lab.workspace({}) as workspace,
        ):
            said = workspace.run(f'python -c "{script}" && pytest -q', 300)
        assert "1 passed" in said.output, said.output
        return said.output.partition("\n")[0], "Building the image" in capsys.readouterr().err

    assert words() == ("image patched 1.0", True)
    assert "maconly==1.0" in caplog.text
    assert words() == ("image patched 1.0", False)
    (site / "private.py").write_text("word = 'again'\n")
    assert words() == ("image again 1.0", True)


@pytest.mark.parametrize("kind", INSTALLS)
def test_the_copy_takes_the_place_of_the_original_in_an_image(root, tmp_path, client, kind):
    with lab_on(root, "docker", image=None, dockerfile=dockerfile(tmp_path, INSTALLS[kind])) as lab:
        broken = {SOURCE: b"def double(number):\n    return number * 3\n"}
        with lab.workspace(broken) as workspace:
            script = "import calc._version as v, calc; print(calc.double(1), v.built)"
            assert workspace.run(f"cd / && python -c '{script}'", 60).output == "3 7\n"
            search = (
                f"grep -rlsa -e {ORIGINAL} -e 'Twice the number' /testbed /app /var {SITE}/calc*"
            )
            assert workspace.run(search, 120).output == ""
            assert workspace.changes() == {}
        raising = edited(lab, SOURCE, "return number * 2", "raise KeyError")
        [failure] = lab.verdict(raising, [DOUBLE], seconds=0).failures
        assert (failure.exception, failure.frames[-1].path) == ("KeyError", SOURCE)


def test_the_trace_runs_inside_a_named_image(root, tmp_path, client):
    only_there = "import os\ndef test_inside():\n    assert os.path.isfile('/only-in-the-image')\n"
    write_files(root, {"tests/test_inside.py": only_there})
    path = dockerfile(tmp_path, "COPY pyproject.toml /only-in-the-image")
    synth(root, "trace", "--dockerfile", path)
    spans = [json.loads(line) for line in synth(root, "spans", "--json").stdout.splitlines()]
    assert [it["outcome"] for it in spans] == ["passed", "passed"]
    assert f"{SOURCE}::double" in spans[0]["entities"]


def test_each_mistake_names_its_fix(root, tmp_path, client):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        mistakes = {
            "docker pull": {"image": "{}:{}/absent:1".format(*unused.getsockname())},
            "--python": {"python": "/no/python"},
            "Leave one out": {"dockerfile": "Dockerfile"},
            "Cannot read": {"image": None, "dockerfile": "Absent"},
            "(?s)no-luck.*Fix": {
                "image": None,
                "dockerfile": dockerfile(tmp_path, "RUN echo no-luck && false"),
            },
        }
        for fix, options in mistakes.items():
            with (
                pytest.raises(SkillForgeError, match=fix),
                lab_on(root, "docker", **options) as lab,
            ):
                lab.verdict({}, [DOUBLE], seconds=0)
