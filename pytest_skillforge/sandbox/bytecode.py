"""Bytecode is kept outside the checkout and its environment, which are never written to.

Without it every run would compile the runner again. The libraries' lasts from run to run.
"""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pytest_skillforge.base import digest, remove
from pytest_skillforge.sandbox.protocol import Access, ImportLayout

_ORIGIN = "origin"


class Bytecode:
    """A folder for PYTHONPYCACHEPREFIX, with a link to the persistent cache of each library."""

    def __init__(self, folder: Path, layout: ImportLayout, repository: Iterable[Path]) -> None:
        """`repository` is wherever its code may be: none of that may reach a persistent cache."""
        self.folder = folder
        self._caches: list[Path] = []
        folder.mkdir()
        kept_out = tuple(repository)
        libraries = [
            it for it in layout.libraries if not any(p.is_relative_to(it) for p in kept_out)
        ]
        for library in libraries:
            is_outermost = not any(parent in libraries for parent in library.parents)
            if is_outermost and (cache := _persistent_cache(library)):
                self._mirror(library).parent.mkdir(parents=True, exist_ok=True)
                self._mirror(library).symlink_to(cache)
                self._caches.append(cache)
        # Another project in the same environment may have imported them.
        self._originals = tuple(layout.installed_copies)

    def access(
        self, *, trusted: bool, private: bool = False, hiding: Iterable[Path] = ()
    ) -> Access:
        """Access to the caches, without the bytecode of `hiding`. Only trusted runs share any."""
        shared = (*self._caches, *([] if private else [self.folder]))
        return Access(
            {"PYTHONPYCACHEPREFIX": str(self.folder), "PYTHONDONTWRITEBYTECODE": ""},
            readable=() if trusted else shared,
            writable=(*(shared if trusted else ()), *([self.folder] if private else ())),
            hidden=tuple(it for source in (*self._originals, *hiding) for it in self._of(source)),
        )

    def _of(self, source: Path) -> Iterator[Path]:
        mirror = self._mirror(source)
        with contextlib.suppress(OSError):
            for entry in mirror.parent.iterdir():
                if entry == mirror or entry.name.startswith(f"{mirror.stem}."):
                    yield entry.resolve()

    def _mirror(self, path: Path) -> Path:
        return self.folder.joinpath(*path.parts[1:])


def _persistent_cache(library: Path) -> Path | None:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    caches = Path(home, "skillforge", "bytecode-1")
    entry = caches / digest(str(library))
    try:
        if not (entry / _ORIGIN).is_symlink():
            _prune(caches)
            (entry / "files").mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                (entry / _ORIGIN).symlink_to(library)
    except OSError:
        return None  # no home to write to: each run compiles for itself
    return (entry / "files").resolve()


def _prune(caches: Path) -> None:
    for entry in caches.glob("*"):
        if (entry / _ORIGIN).is_symlink() and not os.path.exists(entry / _ORIGIN):
            with contextlib.suppress(OSError):
                remove(entry)
