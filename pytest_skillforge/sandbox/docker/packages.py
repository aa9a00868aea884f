"""The suite's installed packages, sorted into those to copy into an image and those to install.

Copying what is pure Python keeps private and patched packages, and needs no index or credentials.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlparse

from pytest_skillforge.repo import Snapshot
from pytest_skillforge.sandbox.installs import installed_copies
from pytest_skillforge.sandbox.interpreter import Interpreter

_METADATA = ("METADATA", "entry_points.txt", "top_level.txt")
_NOT_PACKAGES = ("tests", "test", "docs", "examples")


@dataclass
class Packages:
    files: dict[str, Path] = field(default_factory=dict)  # from site-packages -> on the host
    compiled: list[str] = field(default_factory=list)  # name==version


def packages_of(snapshot: Snapshot, interpreter: Interpreter) -> Packages:
    """The packages for an image. Of the repository, only metadata: each run brings its code."""
    own = [copy.location for copy in installed_copies(snapshot, interpreter)]
    packages, seen = Packages(), set()
    sites = [str(it) for it in interpreter.path if it.name.endswith("-packages")]
    for distribution in metadata.distributions(path=sites):
        name = distribution.metadata["Name"]
        if not name or name.lower() in seen:
            continue
        seen.add(name.lower())
        site = Path(str(distribution.locate_file("")))
        listed = [str(it) for it in distribution.files or () if _is_worth_copying(it.parts)]
        project = _editable_project(distribution)
        is_own = any((site / path).is_relative_to(copy) for copy in own for path in listed)
        if project or is_own:
            listed = [it for it in listed if ".dist-info/" in it and it.endswith(_METADATA)]
            if project and not project.resolve().is_relative_to(snapshot.root):
                sources = _sources_of(project)
                packages.files |= {
                    path: file for path, file in sources if not any(map(file.is_relative_to, own))
                }
        elif not listed or "-none-any" not in (distribution.read_text("WHEEL") or ""):
            packages.compiled.append(f"{name}=={distribution.version}")
            continue
        packages.files |= {path: site / path for path in listed if (site / path).is_file()}
    packages.compiled.sort()
    return packages


def _is_worth_copying(parts: tuple[str, ...]) -> bool:
    # direct_url.json may hold the address of a private repository, with its token.
    return not {"..", "/", "__pycache__", "direct_url.json"}.intersection(parts)


def _editable_project(distribution: metadata.Distribution) -> Path | None:
    try:
        origin = json.loads(distribution.read_text("direct_url.json") or "")
        project = Path(unquote(urlparse(origin["url"]).path))
        return project if origin["dir_info"]["editable"] else None
    except (ValueError, KeyError):
        return None


def _sources_of(project: Path) -> Iterator[tuple[str, Path]]:
    folder = project / "src" if (project / "src").is_dir() else project
    packages = (it.parent for it in folder.glob("*/__init__.py"))
    files = [file for it in packages if it.name not in _NOT_PACKAGES for file in it.rglob("*")]
    for file in (*files, *(it for it in folder.glob("*.py") if it.name != "setup.py")):
        parts = file.relative_to(folder).parts
        if file.is_file() and _is_worth_copying(parts) and not file.name.startswith("."):
            yield "/".join(parts), file
