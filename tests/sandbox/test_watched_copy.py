"""A copy that a server uses is put back by looking only where the kernel saw a change."""

import mmap
import os
import random
import shutil
import sys

import pytest

from pytest_skillforge.repo.snapshot import take_snapshot
from pytest_skillforge.sandbox import working_copy
from support import write_files
from support.lab import contents_of

FILES = {f"{a}/{b}/{c}.py": a + b + c for a in "ab" for b in "cd" for c in "ef"}


@pytest.fixture
def copy(tmp_path):
    with take_snapshot(write_files(tmp_path / "project", FILES)) as snapshot:
        copy = working_copy.WorkingCopy(tmp_path / "copy", snapshot, {}, {})
        copy.adopt()
        yield copy


def write_through_memory(file, _):
    with file.open("r+b") as stream, mmap.mmap(stream.fileno(), 0) as memory:
        memory[:1] = b"!"


def swap_folders(file, other):
    aside = file.parents[2] / "aside"
    for source, target in (file.parent, aside), (other.parent, file.parent), (aside, other.parent):
        source.rename(target)


HARMS = [
    lambda file, _: file.write_text("other"),
    lambda file, _: file.unlink(),
    lambda file, _: file.chmod(0o600),
    lambda file, _: file.parent.chmod(0o700),
    lambda file, _: os.truncate(file, 1),
    lambda file, other: file.replace(other),
    lambda file, _: write_files(file.parent, {"new/deep/file": "new"}),
    lambda file, _: shutil.rmtree(file.parent),
    write_through_memory,
    swap_folders,
]


def test_whatever_a_run_does_is_undone(copy):
    def state():
        return contents_of(copy.root), {it: it.stat().st_mode for it in copy.root.rglob("*")}

    before, chance = state(), random.Random(0)
    for _ in range(100):
        first, second = (copy.root / chance.choice(half) for half in ([*FILES][:4], [*FILES][4:]))
        chance.choice(HARMS)(*chance.sample([first, second], 2))
        assert copy.reset()
        assert state() == before


def test_harm_to_a_folder_that_was_adopted_later_is_noticed(copy):
    write_files(copy.scratch, {"tmp/server/deep/state": "kept"})
    copy.adopt()
    assert copy.reset()
    (copy.scratch / "tmp/server/deep/state").write_text("harmed")
    assert not copy.reset()


@pytest.mark.skipif(sys.platform != "linux", reason="Linux only")
def test_untouched_folders_are_not_read(copy, monkeypatch):
    read, entries = [], working_copy._entries
    monkeypatch.setattr(working_copy, "_entries", lambda it: read.append(it) or entries(it))
    (copy.root / "a/c/e.py").write_text("other")
    copy.reset()
    assert {it for it in read if it.startswith(f"{copy.root}/")} == {
        f"{copy.root}/a",
        f"{copy.root}/a/c",
    }
