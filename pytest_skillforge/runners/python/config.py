"""The files that change how a Python project is built or tested, under any runner."""

from pytest_skillforge.guest.recording.repository import CONFIG_FILES
from pytest_skillforge.repo import Tree

_ANYWHERE = {*CONFIG_FILES, "sitecustomize.py", "usercustomize.py", ".coveragerc"}
_PROJECT_SCRIPTS = {"setup.py", "noxfile.py", "versioneer.py", "hatch_build.py"}


def is_project_config(tree: Tree, path: str) -> bool:
    folder, _, name = path.rpartition("/")
    if name in _PROJECT_SCRIPTS:
        return tree.read(f"{folder}/__init__.py") is None if folder else True
    return name in _ANYWHERE or name.endswith(".pth")
