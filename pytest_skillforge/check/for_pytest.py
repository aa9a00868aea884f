"""Writes the plan for `pytest --skillforge-check`, in a process apart from the suite's."""

import sys
from pathlib import Path

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.check.launch import drop_older_bytecode, plan_for, write_plan
from pytest_skillforge.check.selection import CheckSelection
from pytest_skillforge.settings.loading import load_settings
from pytest_skillforge.trace.stored import store_moved


def main(root: str, folder: str, *arguments: str) -> None:
    flags = {"python": sys.executable, "pytest_args": arguments, "runner": "pytest"}
    selection = CheckSelection(Path(root), load_settings(Path(root), flags))
    plan = plan_for(selection)._replace(files=None, is_for_a_person=True)
    drop_older_bytecode(selection, sys.pycache_prefix)
    write_plan(Path(folder), plan, selection.current)
    store_moved(selection.store, selection.staleness)
    print(selection.reason)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except SkillForgeError as error:
        sys.exit(str(error))
