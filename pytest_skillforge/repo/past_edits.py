"""The lines that recent commits wrote, from one `git log`. No old version of a file is parsed."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_skillforge.repo.git import git_output

_COMMITS = 2000
# The user's settings must not change the output, nor run a program.
_LOG = (
    "-c core.quotePath=false -c core.bigFileThreshold=1m -c log.follow=false log --no-merges "
    "--patch --unified=2 --inter-hunk-context=0 --diff-algorithm=myers --relative --no-renames "
    "--no-prefix --no-color --no-ext-diff --no-textconv --no-show-signature --format=%x00%ct "
    "--min-parents=1"  # the first commit of a shallow clone seems to write every line
)
_FILE = re.compile(r"^\+\+\+ (.+?)\t?\n(?=@@)", re.MULTILINE)


class EditedPlace(NamedTuple):
    path: str
    added: list[str]
    around: list[str]


class PastEdit(NamedTuple):
    time: int  # seconds since 1970
    hunks: list[EditedPlace]


def past_edits(root: Path, commit: str, suffixes: Iterable[str]) -> Iterator[PastEdit]:
    """The last edits of such files up to `commit`, newest first. None without a history."""
    if git_output(root, "config", "--get-regexp", r"^remote\..*\.promisor$", "true"):
        return  # a partial clone would download each old file
    globs = [f"*{suffix}" for suffix in sorted(suffixes)]
    output = git_output(root, *_LOG.split(), f"--max-count={_COMMITS}", commit, "--", *globs)
    for entry in (output or b"").split(b"\0")[1:]:
        time, _, patch = entry.decode(errors="replace").partition("\n")
        if time.isdigit():
            yield PastEdit(int(time), list(_hunks_in(patch)))


def _hunks_in(patch: str) -> Iterator[EditedPlace]:
    for file in patch.split("\ndiff --git "):
        if header := _FILE.search(file):
            for hunk in file[header.end() :].split("\n@@"):
                lines = hunk.split("\n")[1:]
                added, around = ([it[1:] for it in lines if it[:1] == sign] for sign in "+ ")
                yield EditedPlace(header[1], added, around)
