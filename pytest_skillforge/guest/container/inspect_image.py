"""Finds every copy of the repository in an image: inspect_image.py FOLDER.

FOLDER holds `tree` (the repository) and `sources.json` (its top-level packages and modules). It
gets `found.json`, and under `built` the files that only the image's copies have.
"""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_PROJECT_MARKS = (".git", "pyproject.toml", "setup.py", "setup.cfg")
_BUILT = ("*.so", "*.so.*", "*.mo", "*version*.py", "*.egg-info/*")
_NOT_BUILT = {".git", "build", "__pycache__", "site-packages", "node_modules"}
_FILES_COMPARED = 30


def _long_lines(file: Path) -> set[bytes]:
    try:
        lines = file.read_bytes().splitlines() if file.is_file() else []
    except OSError:
        return set()
    return {line.strip() for line in lines if len(line.strip()) > 10}


def _is_same_code(ours: Path, theirs: Path) -> bool:
    shared = total = 0
    for file in sorted(ours.rglob("*.py"))[:_FILES_COMPARED] if ours.is_dir() else [ours]:
        lines = _long_lines(file)
        total += len(lines)
        shared += len(lines & _long_lines(theirs / file.relative_to(ours)))
    return shared > total / 2


def _import_folder(source: str, location: Path) -> str | None:
    """The repository's folder that stands for the entry of sys.path that `location` is in."""
    for entry in map(os.path.realpath, sys.path[1:]):
        if location.is_relative_to(entry):
            name = f"/{location.relative_to(entry)}"
            if f"/{source}".endswith(name):
                return f"/{source}".removesuffix(name)[1:]
    return None


def _copies(folder: Path, sources: list[str]) -> Iterator[tuple[Path, str]]:
    wanted: dict[str, list[str]] = {}
    for source in sources:
        wanted.setdefault(os.path.basename(source), []).append(source)
    for parent, folders, files in os.walk("/"):
        if parent == "/":
            folders[:] = set(folders) - {"proc", "sys", "dev", folder.name}
        for name in wanted.keys() & {*folders, *files}:
            location = Path(parent, name)
            for source in () if location.is_symlink() else wanted[name]:
                # Another release of the project may share little but its name.
                is_installed = parent.endswith("-packages") and source in (name, f"src/{name}")
                if is_installed or _is_same_code(folder / "tree" / source, location):
                    yield location, source
                    break


def _checkout_around(location: Path, source: str) -> Path | None:
    top = str(location).removesuffix(f"/{source}")
    is_project = any(os.path.exists(f"{top}/{mark}") for mark in _PROJECT_MARKS)
    is_folder_of_its_own = top not in ("", str(location)) and not top.endswith("-packages")
    return Path(top) if is_project and is_folder_of_its_own else None


def _keep_built(folder: Path, origin: Path, source: str) -> None:
    for pattern in _BUILT:
        for file in origin.rglob(pattern):
            path = Path(source, file.relative_to(origin))
            twins = (path, path.with_name(path.name.split(".")[0] + ".py"))
            taken = any(os.path.lexists(folder / "tree" / twin) for twin in twins)
            if file.is_file() and not taken and _NOT_BUILT.isdisjoint(path.parts):
                (folder / "built" / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, folder / "built" / path)


def _inspect(folder: Path) -> dict[str, Any]:
    replaced: dict[str, str] = {}  # a place in the image -> what of the repository goes there
    hidden = ["/.git", "/root/.cache/pip", "/root/.cache/uv"]
    import_folders = []
    checkouts = set()
    sources = json.loads((folder / "sources.json").read_text())
    for location, source in sorted(_copies(folder, sources)):
        importable = _import_folder(source, location)
        if importable is not None:
            import_folders.append(importable)
        if checkout := _checkout_around(location, source):
            checkouts.add(checkout)
            if os.path.dirname(source) in ("", "src", "lib", "python"):  # behind an import hook
                import_folders.append(os.path.dirname(source))
            continue
        replaced[str(location)] = source
        hidden += map(str, location.parent.glob(f"__pycache__/{location.stem}.*"))
        if importable is not None:
            _keep_built(folder, location, source)
    for checkout in sorted(checkouts):
        _keep_built(folder, checkout, "")
        prefixes = [Path(it).resolve() for it in (sys.prefix, sys.base_prefix)]
        kept = [it for it in checkout.iterdir() if any(p.is_relative_to(it) for p in prefixes)]
        if kept:  # the environment lives in the checkout
            hidden += (str(it) for it in checkout.iterdir() if it not in kept)
        else:
            replaced[str(checkout)] = ""
    missing = Path(sys.prefix, "missing.txt")  # left by install_packages.py
    return {
        "python": sys.executable,
        "prefix": sys.prefix,
        "missing": missing.read_text().split() if missing.is_file() else [],
        "path": os.environ.get("PATH", os.defpath),
        "import_folders": import_folders,
        "replaced": {at: [source, os.path.isdir(at)] for at, source in replaced.items()},
        "hidden": {
            at: os.path.isdir(at) for at in hidden if os.path.exists(at) and not os.path.islink(at)
        },
    }


if __name__ == "__main__":
    Path(sys.argv[1], "found.json").write_text(json.dumps(_inspect(Path(sys.argv[1]))))
