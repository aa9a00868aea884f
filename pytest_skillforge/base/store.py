"""`.skillforge/`: one small versioned file for each record, so damage costs one record at most."""

import contextlib
import hashlib
import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import filelock
from pydantic import ConfigDict, TypeAdapter

from pytest_skillforge.base.errors import SkillForgeError, os_errors
from pytest_skillforge.base.files import write_atomically
from pytest_skillforge.base.formats import FORMATS
from skillforge_runtime.base import STORE_FOLDER, prepare_store

R = TypeVar("R")
Migration = Callable[[dict[str, Any]], dict[str, Any]]

log = logging.getLogger(__name__)

# For `pydantic.with_config` on records that hold file contents.
HOLDS_BYTES = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


def digest(*parts: str | bytes, length: int = 12) -> str:
    """A stable id for a sequence of values."""
    total = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="backslashreplace") if isinstance(part, str) else part
        total.update(len(data).to_bytes(8) + data)
    return total.hexdigest()[:length]


@dataclass(frozen=True)
class Format(Generic[R]):
    """One kind of record in `FORMATS`. `migrations[n]` turns version n into version n + 1."""

    folder: str
    record: type[R]
    migrations: Mapping[int, Migration] = field(default_factory=dict)

    @property
    def version(self) -> int:
        return FORMATS[f"{self.folder}/"].version

    @cached_property
    def adapter(self) -> TypeAdapter[R]:
        return TypeAdapter(self.record)


class RecordFolder(Generic[R]):
    """The stored records of one format, by key. Safe to use from several threads."""

    def __init__(self, folder: Path, format: Format[R]) -> None:
        self._folder = folder / format.folder
        self._format = format

    def get(self, key: str) -> R | None:
        return self._read(self._path(key))

    def all(self) -> Iterator[R]:
        for path in sorted(self._folder.glob("*.json")):
            if (record := self._read(path)) is not None:
                yield record

    def put(self, key: str, record: R) -> None:
        fields = self._format.adapter.dump_python(record, mode="json", by_alias=True)
        body = {"format": self._format.version, "record": fields}
        write_atomically(self._path(key), json.dumps(body).encode())

    def remove(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        plain = re.fullmatch(r"[a-z0-9_][a-z0-9_.-]{0,99}", key)
        return self._folder / f"{key if plain else digest(key, length=24)}.json"

    def _read(self, path: Path) -> R | None:
        try:
            body = json.loads(path.read_bytes())
            version, record = body["format"], body["record"]
            if version > (latest := self._format.version):
                raise SkillForgeError(
                    f"{path} has format {version}; this SkillForge reads up to {latest}.",
                    "Upgrade SkillForge. The file was left as it is.",
                )
            for step in range(version, latest):
                record = self._format.migrations[step](record)
            return self._format.adapter.validate_python(record)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise SkillForgeError(
                f"Cannot read {path}: {error.strerror}.", "Check its permissions."
            ) from None
        except (ValueError, KeyError, TypeError):
            aside = path.with_suffix(".damaged")
            log.warning("%s is damaged. It is kept as %s and will be made again.", path, aside.name)
            with contextlib.suppress(OSError):
                path.replace(aside)
            return None


@dataclass(frozen=True)
class Store:
    folder: Path

    @classmethod
    def of(cls, root: Path) -> "Store":
        return cls(root / STORE_FOLDER)

    def records(self, format: Format[R]) -> RecordFolder[R]:
        return RecordFolder(self.folder, format)

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Create the store, and keep other runs out: two at once would pay for the same work."""
        lock = filelock.FileLock(self.folder / "run.lock")
        with os_errors(f"write to {self.folder}", "Free some space or fix the permissions."):
            prepare_store(self.folder)
            try:
                lock.acquire(timeout=0)
            except filelock.Timeout:
                raise SkillForgeError(
                    f"Another SkillForge run is using {self.folder}.",
                    "Wait for it to end, or stop it: the next run carries on from there.",
                ) from None
        try:
            yield
        finally:
            lock.release()
