"""What a run of Python tests depends on besides its lines: data files, modules and packages."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable

from .attribution import Attribution
from .blind_spots import loaded_modules
from .conditions import stamp_of
from .records import FILE, INSTALLED, READ, READER, WRITTEN, Span, digest_of, make_span
from .repository import CONFIG_FILES, Repository
from .writer import Writer

_STANDARD = os.path.dirname(os.__file__) + os.sep
_BROUGHT = __file__.rsplit(os.sep, 3)[0] + os.sep


class PythonWriter(Writer):
    def __init__(
        self,
        repository: Repository,
        attribution: Attribution,
        folder: str,
        prepare: Callable[[str], None],
    ) -> None:
        super().__init__(repository, attribution.imports, folder, prepare, _environment())
        self._reads = attribution.reads
        self._search_path = tuple(os.path.join(it, "") for it in sys.path if os.path.isabs(it))
        self._temporary = os.path.join(os.environ.get("TMPDIR") or "/tmp", "")

    def depend_on_config_above(self, test_files: Iterable[str]) -> None:
        """Depend on every possible configuration file: a new one matters like a changed one."""
        folders = {""}
        for path in test_files:
            while path := path.rpartition("/")[0]:
                folders.add(path + "/")
        self.depend_on(folder + name for folder in folders for name in CONFIG_FILES)

    def _of_the_run(self) -> list[Span]:
        conditions, repository = self._conditions, self._repository
        for path in [*self._reads.written]:
            conditions[WRITTEN + path] = self._marked(WRITTEN + path)
        for data, calls in [*self._reads.readers.items()]:
            for filename, line in calls:
                if (key := f"{data} {filename} {line}") not in conditions:
                    reader = repository.path_of(filename)
                    conditions[key] = (
                        make_span(f"{READER}{data}\0{reader}", repository.digest(reader), [line])
                        if reader
                        else None
                    )
        for name in (
            *(INSTALLED + it for it in self._search_path),
            *(FILE + it for it, _ in loaded_modules()),
        ):
            if name not in conditions:
                conditions[name] = self._outside(name)
        return super()._of_the_run()

    def _outside(self, name: str) -> Span | None:
        """A package's stamp. Not of a module that a test made, nor of one that we brought."""
        filename = name.partition(">")[2]
        if (path := self._repository.place_of(filename)) is not None:
            is_compiled = name.startswith(FILE) and not path.endswith(".py")
            return self._marked(READ + path) if is_compiled else None
        is_standard = filename.startswith(_STANDARD) and "-packages" not in filename
        is_made = filename.startswith(self._temporary) and not filename.startswith(
            self._search_path
        )
        if (is_standard and filename != os.__file__) or is_made or filename.startswith(_BROUGHT):
            return None
        return make_span(name, stamp) if (stamp := stamp_of(name)) else None


def _environment() -> str:
    """A test that passes once a package is installed is fixed, not flaky."""
    names = [name for entry in sys.path if os.path.isdir(entry) for name in _listing(entry)]
    packages = sorted({name for name in names if name.endswith(".dist-info")})
    return digest_of(ascii((sys.version, packages)).encode())


def _listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
