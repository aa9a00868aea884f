"""Finding an entity that is no longer where its skill says. In doubt, it is not found."""

import itertools
import os
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache

from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.base.paths import NOT_SOURCE, STORE_FOLDER, walk
from skillforge_runtime.skills.skill import Skill
from skillforge_runtime.syntax import DIALECTS
from skillforge_runtime.syntax.fingerprint import detail_of, digest_of, similarity, sketch_of
from skillforge_runtime.syntax.sources import SourceFile, SourceFiles

_ALIKE_UNDER_THE_SAME_NAME = 0.55
# Under another name, code must be all but the same, and too detailed to be so by chance.
_ALL_BUT_THE_SAME = 0.9
_LITTLE_DETAIL = 4
_MUCH_DETAIL = 12
# Code with more lookalikes than this is not followed to another name at all.
_MOST_LOOKALIKES = 8
_ANY_NAME = "*"

# The bounds of a search on behalf of a waiting agent.
_MAX_FOLDERS = 500
_MAX_FILES = 500
_LATEST_FILES = 10
_MAX_PARSED_BYTES = 300_000
_SECONDS_TO_TRUST_A_SEARCH = 5
_FILES_WORTH_REMEMBERING = 50
_SECONDS_FOR_GIT = 5

_BUILD_OUTPUT = frozenset({"build", "dist"})

Candidate = tuple[SourceFile, str]


class MoveFinder:
    def __init__(
        self, sources: SourceFiles, skills: Iterable[Skill] | None, *, thorough: bool
    ) -> None:
        self._skills = None if skills is None else list(skills)
        self._successors: dict[str, str | None] = {}
        self._sources = sources
        self._thorough = thorough
        self._trusted_until = 0.0
        self._paths: list[str] = []
        self._files: dict[str, SourceFile | None] = {}
        self._found: dict[tuple[str, str, bool], EntityId | None] = {}
        self._ignored: dict[str, bool] = {}
        self._by_digest: dict[str, dict[str, list[Candidate]]] = {}

    def find(self, entity: EntityId, fingerprint: str, lookalikes: list[str]) -> EntityId | None:
        found = self._find_alone(entity, fingerprint, lookalikes)
        if found or self._sources.file(entity.path):
            return found
        # Too small, common or changed to be found alone, but its file may have moved whole.
        file = self._sources.file(path) if (path := self._successor(entity.path)) else None
        return EntityId.of(file.path, entity.name) if file and file.has(entity.name) else None

    def _successor(self, path: str) -> str | None:
        """The one file to which the code with skills has gone, if there is only one."""
        if path not in self._successors:
            skills = self._skills_of(path)
            found = (self._find_alone(it.entity, it.fingerprint, [_ANY_NAME]) for it in skills)
            paths = {it.path for it in found if it}
            self._successors[path] = paths.pop() if len(paths) == 1 else None
        return self._successors[path]

    def _skills_of(self, path: str) -> list[Skill]:
        from skillforge_runtime.skills.files import read_skill_file, skill_file_for

        folder = os.path.join(self._sources.root, STORE_FOLDER, "skills")
        skills = self._skills or read_skill_file(skill_file_for(folder, path))[0]
        return [it for it in skills if it.entity.path == path]

    def _find_alone(
        self, entity: EntityId, fingerprint: str, lookalikes: list[str]
    ) -> EntityId | None:
        path = entity.path
        old = self._sources.file(path)
        may_be_renamed = _ANY_NAME not in lookalikes
        names = old.names if old and may_be_renamed else ()
        nearby = [(old, name) for name in names if old and name not in lookalikes]
        if renamed := self._best(entity, fingerprint, nearby):
            return renamed
        self._list_files()
        if (key := (entity, fingerprint, may_be_renamed)) not in self._found:
            found = self._best(entity, fingerprint, self._namesakes(entity))
            if found is None and self._thorough and may_be_renamed and fingerprint:
                copies = (it for it in self._copies(path, fingerprint) if it[1] not in lookalikes)
                found = self._best(entity, fingerprint, copies)
            self._found[key] = found
        return self._found.get(key)

    def _best(
        self, entity: EntityId, fingerprint: str, candidates: Iterable[Candidate]
    ) -> EntityId | None:
        path, dotted = entity.path, entity.name
        owner, _, name = dotted.rpartition(".")
        old = self._sources.file(path)
        # A Go type may be declared in another file than its methods.
        is_held = old and any(f"{it}.".startswith(f"{owner}.") for it in old.names)
        owner_is_gone = bool(owner) and not is_held
        ranked = []
        for file, other in candidates:
            same_name = other == dotted and (bool(dotted) or _base(file.path) == _base(path))
            namesake = bool(name) and other.rpartition(".")[2] == name
            now = file.fingerprint_like(fingerprint, other) or ""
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
        wanted = name if self._thorough else entity.movable_name
        parsed_bytes = 0
        for file in self._files_like(path):
            if file.path == path:
                continue
            if name:
                text = file.content
                if name.encode() not in text or wanted not in file.syntax.scan_names(text):
                    continue
                yield from ((file, it) for it in file.names if it.rpartition(".")[2] == name)
            else:
                yield file, ""
            parsed_bytes += len(file.content)
            if parsed_bytes > _MAX_PARSED_BYTES and not self._thorough:
                return

    def _copies(self, path: str, fingerprint: str) -> list[Candidate]:
        """The very same code under any name. The first call fingerprints the whole repository."""
        ending = _kind_of(path)
        if ending not in self._by_digest:
            self._by_digest[ending] = {}
            for file in self._files_like(path):
                for name in ("", *file.names):
                    digest = digest_of(file.fingerprint(name) or "")
                    self._by_digest[ending].setdefault(digest, []).append((file, name))
        return self._by_digest[ending].get(digest_of(fingerprint), [])

    def _files_like(self, path: str) -> Iterator[SourceFile]:
        """Files of the same type, the likeliest first."""
        ending = _kind_of(path)
        others = [other for other in self._paths if _kind_of(other) == ending]
        if not self._thorough:
            others.sort(key=lambda other: _nearness(path, other), reverse=True)
            if not os.path.exists(os.path.join(self._sources.root, path)):
                # A move stamps the file, however far it went.
                latest = sorted(others, key=self._changed_at, reverse=True)[:_LATEST_FILES]
                others = list(dict.fromkeys([*others[:1], *latest, *others]))
            del others[_MAX_FILES:]
        for other in others:
            if other not in self._files:
                self._files[other] = self._sources.file(other)
            if file := self._files.get(other):
                yield file

    def _changed_at(self, path: str) -> int:
        try:
            return os.stat(os.path.join(self._sources.root, path)).st_ctime_ns
        except OSError:
            return 0

    def _list_files(self) -> None:
        if time.monotonic() < self._trusted_until:
            return
        self._files, self._found, self._successors = {}, {}, {}
        max_folders = None if self._thorough else _MAX_FOLDERS
        self._paths = list(_source_paths(self._sources.root, max_folders))
        if self._thorough:
            self._trusted_until = float("inf")
        elif len(self._paths) > _FILES_WORTH_REMEMBERING:
            self._trusted_until = time.monotonic() + _SECONDS_TO_TRUST_A_SEARCH


def lookalikes_in(file: SourceFile, dotted: str) -> str:
    """What would be mistaken for this entity under a new name, were the entity deleted."""
    if not dotted:
        return ""
    own, holders = file.fingerprint(dotted) or "", _names_by_feature(file)
    # A lookalike has over 0.9 ** 4 of the features, so it has one of any 35%: take the rarest.
    rarest = sorted(_features(own), key=lambda it: len(holders.get(it, ())))
    del rarest[int(len(rarest) * (1 - _ALL_BUT_THE_SAME**4)) + 1 :]
    seen, found = {dotted}, []
    for other in itertools.chain.from_iterable(holders.get(it, ()) for it in rarest):
        if (
            other not in seen
            and similarity(own, file.fingerprint(other) or "") >= _ALL_BUT_THE_SAME
        ):
            found.append(other)
            if len(found) > _MOST_LOOKALIKES:
                return _ANY_NAME
        seen.add(other)
    return " ".join(sorted(found))


@lru_cache(maxsize=256)
def _names_by_feature(file: SourceFile) -> dict[int, list[str]]:
    holders: dict[int, list[str]] = {}
    for name in file.names:
        for feature in _features(file.fingerprint(name) or ""):
            holders.setdefault(feature, []).append(name)
    return holders


def _features(fingerprint: str) -> frozenset[int]:
    return sketch_of(fingerprint) or frozenset({-1})  # code with none is like other code with none


def _git_ignores(root: str, path: str) -> bool:
    import subprocess

    command = ["git", "-C", root, "check-ignore", "--quiet", "--no-index", "--", path]
    try:
        return not subprocess.run(command, capture_output=True, timeout=_SECONDS_FOR_GIT).returncode
    except (OSError, subprocess.TimeoutExpired):
        return False


def _kind_of(path: str) -> str:
    """Its ending. JavaScript is often renamed to TypeScript."""
    ending = os.path.splitext(path)[1]
    return ".js" if DIALECTS.get(ending[1:], "go") != "go" else ending


def _base(path: str) -> str:
    return os.path.splitext(path.rpartition("/")[2])[0] + _kind_of(path)


def _nearness(path: str, other: str) -> tuple[bool, int]:
    shared_folders = sum(a == b for a, b in zip(path.split("/"), other.split("/"), strict=False))
    return _base(path) == _base(other), shared_folders


def _source_paths(root: str, max_folders: int | None) -> Iterator[str]:
    """List files, without hidden ones, other checkouts and copies made by a build."""

    def keep(path: str) -> bool:
        name, inside = path.rstrip("/").rpartition("/")[2], os.path.join(root, path)
        if name.startswith(".") or name in NOT_SOURCE:
            return False
        if not path.endswith("/"):
            return not os.path.islink(inside)
        is_built = name in _BUILD_OUTPUT and not os.path.exists(f"{inside}__init__.py")
        return not (is_built or os.path.exists(f"{inside}.git"))

    return walk(root, keep, max_folders=max_folders)
