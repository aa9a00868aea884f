"""Finding an entity that is no longer where its skill says. In doubt, it is not found."""

import os
import time
from collections.abc import Iterable, Iterator

from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.base.paths import NOT_SOURCE, walk
from skillforge_runtime.syntax.fingerprint import detail_of, digest_of, similarity
from skillforge_runtime.syntax.sources import SourceFile, SourceFiles

_ALIKE_UNDER_THE_SAME_NAME = 0.55
# Under another name, code must be all but the same, and too detailed to be so by chance.
_ALL_BUT_THE_SAME = 0.9
_LITTLE_DETAIL = 4
_MUCH_DETAIL = 12

# The bounds of a search on behalf of a waiting agent.
_MAX_FOLDERS = 500
_MAX_FILES = 500
_MAX_PARSED_BYTES = 300_000
_SECONDS_TO_TRUST_A_SEARCH = 5
_FILES_WORTH_REMEMBERING = 50
_SECONDS_FOR_GIT = 5

_BUILD_OUTPUT = frozenset({"build", "dist"})

Candidate = tuple[SourceFile, str]


class MoveFinder:
    def __init__(self, sources: SourceFiles, *, thorough: bool) -> None:
        self._sources = sources
        self._thorough = thorough
        self._trusted_until = 0.0
        self._paths: list[str] = []
        self._files: dict[str, SourceFile | None] = {}
        self._found: dict[tuple[str, str], EntityId | None] = {}
        self._ignored: dict[str, bool] = {}
        self._by_digest: dict[str, dict[str, list[Candidate]]] = {}

    def find(self, entity: EntityId, fingerprint: str, lookalikes: list[str]) -> EntityId | None:
        path = entity.path
        old = self._sources.file(path)
        nearby = [(old, name) for name in old.names if name not in lookalikes] if old else []
        if renamed := self._best(entity, fingerprint, nearby):
            return renamed
        self._list_files()
        if (entity, fingerprint) not in self._found:
            found = self._best(entity, fingerprint, self._namesakes(entity))
            if found is None and self._thorough:
                copies = (it for it in self._copies(path, fingerprint) if it[1] not in lookalikes)
                found = self._best(entity, fingerprint, copies)
            self._found[entity, fingerprint] = found
        return self._found.get((entity, fingerprint))

    def _best(
        self, entity: EntityId, fingerprint: str, candidates: Iterable[Candidate]
    ) -> EntityId | None:
        path, dotted = entity.path, entity.name
        owner, _, name = dotted.rpartition(".")
        old = self._sources.file(path)
        owner_is_gone = bool(owner) and not (old and owner in old.names)
        ranked = []
        for file, other in candidates:
            same_name = other == dotted and (bool(dotted) or _base(file.path) == _base(path))
            namesake = bool(name) and other.rpartition(".")[2] == name
            now = file.fingerprint(other) or ""
            score = similarity(fingerprint, now)
            if same_name or (namesake and owner_is_gone):
                fits = score >= _ALIKE_UNDER_THE_SAME_NAME or (same_name and not fingerprint)
            else:
                detail = _LITTLE_DETAIL if score == 1 and file is old else _MUCH_DETAIL
                fits = score >= _ALL_BUT_THE_SAME and detail_of(now) >= detail
            if fits and (file is old or not self._is_ignored(file.path, path)):
                rank = (score, same_name, namesake, _nearness(path, file.path))
                ranked.append((rank, EntityId.of(file.path, other)))
        ranked.sort(reverse=True)
        if not ranked or (len(ranked) > 1 and ranked[0][0] == ranked[1][0]):
            return None
        return ranked[0][1]

    def _is_ignored(self, other: str, path: str) -> bool:
        """Whether git ignores `other` (a backup, say) but not `path`, the old place."""
        for name in {other, path} - self._ignored.keys():
            self._ignored[name] = _git_ignores(self._sources.root, name)
        return self._ignored[other] and not self._ignored[path]

    def _namesakes(self, entity: EntityId) -> Iterator[Candidate]:
        path, name = entity.path, entity.short_name
        # The outermost name is the rarer one: many files define `__init__`.
        wanted = name if self._thorough else entity.top_name
        parsed_bytes = 0
        for file in self._files_like(path):
            if file.path == path:
                continue
            if name:
                text = file.content
                if wanted.encode() not in text or wanted not in file.syntax.scan_names(text):
                    continue
                yield from ((file, it) for it in file.names if it.rpartition(".")[2] == name)
            elif _base(file.path) == _base(path):
                yield file, ""
            else:
                continue
            parsed_bytes += len(file.content)
            if parsed_bytes > _MAX_PARSED_BYTES and not self._thorough:
                return

    def _copies(self, path: str, fingerprint: str) -> list[Candidate]:
        """The very same code under any name. The first call fingerprints the whole repository."""
        ending = os.path.splitext(path)[1]
        if ending not in self._by_digest:
            self._by_digest[ending] = {}
            for file in self._files_like(path):
                for name in ("", *file.names):
                    digest = digest_of(file.fingerprint(name) or "")
                    self._by_digest[ending].setdefault(digest, []).append((file, name))
        return self._by_digest[ending].get(digest_of(fingerprint), []) if fingerprint else []

    def _files_like(self, path: str) -> Iterator[SourceFile]:
        """Files of the same type, the likeliest first."""
        ending = os.path.splitext(path)[1]
        others = [other for other in self._paths if other.endswith(ending)]
        if not self._thorough:
            others.sort(key=lambda other: _nearness(path, other), reverse=True)
            del others[_MAX_FILES:]
        for other in others:
            if other not in self._files:
                self._files[other] = self._sources.file(other)
            if file := self._files.get(other):
                yield file

    def _list_files(self) -> None:
        if time.monotonic() < self._trusted_until:
            return
        self._files, self._found = {}, {}
        max_folders = None if self._thorough else _MAX_FOLDERS
        self._paths = list(_source_paths(self._sources.root, max_folders))
        if self._thorough:
            self._trusted_until = float("inf")
        elif len(self._paths) > _FILES_WORTH_REMEMBERING:
            self._trusted_until = time.monotonic() + _SECONDS_TO_TRUST_A_SEARCH


def lookalikes_in(file: SourceFile, dotted: str) -> str:
    """What would be mistaken for this entity under a new name, were the entity deleted."""
    own = file.fingerprint(dotted) or ""
    return " ".join(
        other
        for other in (file.names if dotted else ())
        if other != dotted and similarity(own, file.fingerprint(other) or "") >= _ALL_BUT_THE_SAME
    )


def _git_ignores(root: str, path: str) -> bool:
    import subprocess

    command = ["git", "-C", root, "check-ignore", "--quiet", "--no-index", "--", path]
    try:
        return not subprocess.run(command, capture_output=True, timeout=_SECONDS_FOR_GIT).returncode
    except (OSError, subprocess.TimeoutExpired):
        return False


def _base(path: str) -> str:
    return path.rpartition("/")[2]


def _nearness(path: str, other: str) -> tuple[bool, int]:
    shared_folders = sum(a == b for a, b in zip(path.split("/"), other.split("/"), strict=False))
    return _base(path) == _base(other), shared_folders


def _source_paths(root: str, max_folders: int | None) -> Iterator[str]:
    """List files, without hidden ones, other checkouts and copies made by a build."""

    def keep(path: str) -> bool:
        name, inside = _base(path.rstrip("/")), os.path.join(root, path)
        if name.startswith(".") or name in NOT_SOURCE:
            return False
        if not path.endswith("/"):
            return not os.path.islink(inside)
        is_built = name in _BUILD_OUTPUT and not os.path.exists(f"{inside}__init__.py")
        return not (is_built or os.path.exists(f"{inside}.git"))

    return walk(root, keep, max_folders=max_folders)
