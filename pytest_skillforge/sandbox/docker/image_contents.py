"""What an image holds: the interpreter for the suite, and its own copies of the repository."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path

from docker.types import Mount

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.sandbox.access import SandboxSpec
from pytest_skillforge.sandbox.docker.engine import Engine, engine_errors
from pytest_skillforge.sandbox.installs import top_level_code
from pytest_skillforge.sandbox.interpreter import guest_script

_INSIDE = "/skillforge-inspect"
# SWE-bench's images activate their environment only in a login shell.
_PYTHONS = (".venv/bin/python", "/opt/miniconda3/envs/testbed/bin/python", "python", "python3")
_SUITABLE = "import sys; sys.version_info < (3, 9) and sys.exit(1)"
_HAS_PACKAGE = "; import {0.name} as it; sys.exit(int(it.__version__.split('.')[0]) < {0.oldest})"
_NOT_SHARED, _NO_PYTHON = 97, 98
_SCRIPT = f"""
[ -f {_INSIDE}/inspect_image.py ] || exit {_NOT_SHARED}
check=$1; shift
for python; do
    "$python" -B -c "$check" 2>/dev/null &&
        exec "$python" -B {_INSIDE}/inspect_image.py {_INSIDE}
done
exit {_NO_PYTHON}
"""
_SHARE = (
    "The engine must run on this machine and share its temporary folder. "
    "Set TMPDIR to a folder that it shares, such as one in your home."
)
_SECONDS = 600

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImageContents:
    python: str
    prefix: Path
    path: str  # the image's PATH
    import_folders: tuple[str, ...]
    # A copy in the image -> its path in the repository, and whether it is a folder.
    replaced: dict[Path, tuple[str, bool]]
    hidden: dict[Path, bool]  # -> whether it is a folder
    supplements: dict[str, Path]


def inspect_image(
    engine: Engine, image: str, python: str | None, spec: SandboxSpec, folder: Path
) -> ImageContents:
    snapshot, package = spec.snapshot, spec.needs.package
    check = _SUITABLE + (_HAS_PACKAGE.format(package) if package else "")
    (folder / "tree").mkdir(parents=True)
    (folder / "sources.json").write_text(json.dumps(top_level_code(snapshot)))
    (folder / "inspect_image.py").write_text(guest_script("container/inspect_image.py"))
    pythons = (python,) if python else _PYTHONS
    command = ["sh", "-c", _SCRIPT, "sh", check, *pythons]
    mounts = [
        Mount(_INSIDE, str(folder), "bind"),
        Mount(f"{_INSIDE}/tree", str(snapshot.tree), "bind", read_only=True),
    ]
    with engine_errors("start a container", f"The image needs `sh`. {_SHARE}"):
        container = engine.create(image, command, {"mounts": mounts})
        try:
            engine.client.api.start(container)
            code = engine.client.api.wait(container, timeout=_SECONDS)["StatusCode"]
            said = engine.client.api.logs(container).decode(errors="replace") if code else ""
        finally:
            engine.remove(container)
    if code == _NOT_SHARED:
        raise SkillForgeError(f"Containers cannot see the folder {folder}.", _SHARE)
    if code == _NO_PYTHON:
        also = f" with {package.name} {package.oldest} or later" if package else ""
        raise SkillForgeError(
            f"The image has no Python 3.9 or later{also} that your user may run "
            f"(tried: {', '.join(pythons)}).",
            "Install them in the image, or name its interpreter with --python.",
        )
    if code:
        raise SkillForgeError(
            f"Looking through the image failed with exit code {code}: {said.strip()[-500:]}",
            "Check that it is a Linux image that this machine can run.",
        )
    found = json.loads((folder / "found.json").read_text())
    if found["missing"]:
        log.warning(
            "The image lacks %s, which pip could not install. If tests need them, use "
            "--dockerfile, or a --base-image that has compilers.",
            ", ".join(found["missing"]),
        )
    built = folder / "built"
    return ImageContents(
        found["python"],
        Path(found["prefix"]),
        found["path"],
        tuple(found["import_folders"]),
        {Path(at): (source, is_folder) for at, (source, is_folder) in found["replaced"].items()},
        {Path(at): is_folder for at, is_folder in found["hidden"].items()},
        {str(it.relative_to(built)): it for it in sorted(built.rglob("*")) if it.is_file()},
    )
