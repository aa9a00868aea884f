"""Reading format 1's `written.txt` and file headers, to migrate them to format 2."""

from collections.abc import Collection
from pathlib import Path

from pytest_skillforge.library.written_list import (
    WRITTEN_FOLDER,
    WrittenSkill,
    entries_in,
    read_written_list,
)
from pytest_skillforge.repo import git_output

SHARED_LIST = "written.txt"
OLD_HEAD_LINE = (
    "# Edit a text, add `pinned = true` or `disabled = true`, or delete a block: "
    "no run undoes it.\n"
)


def news_in_shared_list(folder: Path, listed: Collection[str]) -> dict[str, WrittenSkill]:
    """The entries that overrule or add to the `listed` ids of format 2."""
    entries = read_written_list(folder / SHARED_LIST, None, newest=1)
    known = {*listed, *_migrated_before(folder)}
    return {id: it for id, it in entries.items() if it.is_retired or id not in known}


def _migrated_before(folder: Path) -> set[str]:
    """A merge with a format 1 branch brings the list back, with skills retired since.

    Those would pass for deleted by a person.
    """
    if not (folder / WRITTEN_FOLDER).is_dir():
        return set()
    asked = ("-1", "--full-history", "--no-renames", "--diff-filter=D", "--format=%H")
    commit = (git_output(folder, "log", *asked, "--", SHARED_LIST) or b"").decode().strip()
    text = git_output(folder, "show", f"{commit}^:./{SHARED_LIST}") if commit else None
    entries = entries_in((text or b"").decode(errors="replace"), None)
    return {id for id, entry in entries.items() if not entry.is_retired}
