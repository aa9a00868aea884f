"""The repository's files now and as they were traced."""

import contextlib
import json
import marshal
import sys
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

from pytest_skillforge.base import write_atomically
from pytest_skillforge.guest.recording.conditions import pack_listing, paths_in
from pytest_skillforge.guest.recording.records import ABSENT, digest_of
from pytest_skillforge.guest.recording.repository import is_listed, read_file
from pytest_skillforge.languages.registry import has_language
from pytest_skillforge.repo import Checkout, Snapshot, Tree, is_never_copied

T = TypeVar("T")

MENTIONS_FORMAT = 2  # raise it when what a language derives changes
_MOST_DERIVED = 20_000


class WorkingTree(Checkout):
    """The checkout without what git ignores. Each file is read once, so later edits do not show."""

    @cached_property
    def paths(self) -> list[str]:
        return paths_in(str(self.root))

    def read(self, path: str) -> bytes | None:
        return self._read(path)

    @cached_property
    def _read(self) -> Callable[[str], bytes | None]:
        def read(path: str) -> bytes | None:
            return read_file(f"{self.root}/{path}")

        kept = cache(read)
        return lambda path: kept(path) if has_language(path) else read(path)


class Versions:
    def __init__(self, tree: Tree, stored: Callable[[str], bytes | None], folder: Path) -> None:
        """`stored` gives a traced file by its digest; `folder` keeps what is derived from files."""
        self.tree = WorkingTree(tree.root) if type(tree) is Checkout else tree
        self.digest_now: Callable[[str], str] = cache(lambda it: digest_of(self.tree.read(it)))
        self.known: dict[str, bytes] = {}  # further contents, by digest
        self._stored = cache(stored)
        self._folder = folder / "mentions" / str(MENTIONS_FORMAT)

    @cached_property
    def listing(self) -> Mapping[str, str]:
        """The digest of each file now."""
        ignored = self.tree.ignored if isinstance(self.tree, Snapshot) else frozenset[str]()
        paths = (it for it in self.tree.paths if it not in ignored and is_listed(it))
        return {it: digest for it in paths if (digest := self.digest_now(it))}

    @cached_property
    def packed(self) -> bytes:
        return pack_listing(self.listing)

    @cached_property
    def id(self) -> str:
        return digest_of(self.packed)

    def listing_of(self, id: str) -> Mapping[str, str] | None:
        if id == self.id:
            return self.listing
        packed = self._stored(id)
        return json.loads(packed) if packed else None

    def changed_since(self, listing: Mapping[str, str]) -> dict[str, str]:
        """The earlier digest of each file that differs now."""
        paths = (it for it in {*listing, *self.listing} if listing.get(it) != self.listing.get(it))
        earlier = {it: listing.get(it, ABSENT) for it in paths if not is_never_copied(it)}
        return {it: old for it, old in sorted(earlier.items()) if old != self.digest_now(it)}

    def content(self, path: str, digest: str) -> bytes | None:
        if digest == self.digest_now(path):
            return self.tree.read(path)
        return self.known.get(digest) or self._stored(digest)

    def derived(self, path: str, digest: str, derive: Callable[[str, bytes], T]) -> T:
        key = path, digest, derive.__name__, sys.version_info[:2]  # a newer Python parses more
        file = self._folder / digest_of(ascii(key).encode())
        with contextlib.suppress(OSError, ValueError, EOFError, TypeError):
            kept: T = marshal.loads(file.read_bytes())
            return kept
        result: Any = derive(path, self.content(path, digest) or b"")
        if self._folder.parent.parent.is_dir():
            with contextlib.suppress(Exception):  # a read-only store only makes it slower
                write_atomically(file, marshal.dumps(result))
        return result  # type: ignore[no-any-return]

    def forget_derived(self) -> None:
        """Once old versions far outnumber the files."""
        files = list(self._folder.glob("*"))
        for file in files if len(files) > max(_MOST_DERIVED, 4 * len(self.listing)) else ():
            file.unlink(missing_ok=True)
