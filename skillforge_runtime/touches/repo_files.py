"""The repository's files as one call sees them: which file a path means, and its lines."""

import os
import posixpath
import time

from skillforge_runtime.base.paths import NOT_SOURCE, read_file

MAX_FILES = 50
_MAX_LOOKUPS = 400
_MAX_FILE_BYTES = 2_000_000
_MAX_LINES_HANDED_OUT = 200_000
_MAX_PATH_CHARACTERS = 1024
_MAX_PROCESSOR_SECONDS = 0.2
_USUAL_MOUNTS = ("testbed", "workspace", "workdir", "work", "app", "repo", "code", "project", "src")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml")


class RepoFiles:
    """Look-ups, lines and time are limited, so that no call, however wide, takes long."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = os.path.realpath(root).replace(os.sep, "/").rstrip("/")
        self._resolved: dict[str, str | None] = {}
        self._lines: dict[str, list[str]] = {}
        self._lines_left = _MAX_LINES_HANDED_OUT
        self._listings: dict[str, dict[str, bool]] = {}
        self._deadline = time.thread_time() + _MAX_PROCESSOR_SECONDS

    def folder(self, path: str | os.PathLike[str] | None, cwd: str | None = None) -> str:
        """An absolute name with `/`, which may be a container's rather than this machine's."""
        name = os.fspath(path or ".")[:_MAX_PATH_CHARACTERS]
        if name.startswith("file://"):
            from urllib.parse import unquote

            name = unquote(name.removeprefix("file://"))
        if name == "~" or name.startswith("~/"):
            name = os.path.expanduser(name)
        name = name.replace("\\", "/")
        if name[:1] == "/" and name[2:4] == ":/":
            name = name[1:]
        absolute = name[:1] == "/" or name[1:3] == ":/"
        return posixpath.normpath(name if absolute else f"{cwd or self.root}/{name}")

    def resolve(self, path: str, cwd: str) -> str | None:
        if not path or len(path) > _MAX_PATH_CHARACTERS or "\0" in path or "\n" in path:
            return None
        full = self.folder(path, cwd)
        if full not in self._resolved and len(self._resolved) < _MAX_LOOKUPS:
            self._resolved[full] = self._find(full)
        return self._resolved.get(full)

    def expand(self, words: list[str], cwd: str) -> list[str]:
        """The files that a shell would make of these words, with braces and wildcards."""
        files: list[str] = []
        for word in words[:_MAX_LOOKUPS]:
            if file := self.resolve(word, cwd):
                files.append(file)
            elif len(word) <= _MAX_PATH_CHARACTERS and "\0" not in word:
                for choice in _brace_choices(word):
                    names = self._matching(choice, cwd) if _is_wild(choice) else [choice]
                    files += filter(None, (self.resolve(name, cwd) for name in names))
        return files[:MAX_FILES]

    def content(self, path: str) -> bytes:
        """Empty for what is missing, huge or no regular file."""
        return _content(f"{self.root}/{path}")

    def lines(self, path: str) -> list[str]:
        if not self.spend(0):
            return []
        if path not in self._lines:
            text = self.content(path).decode(errors="replace")  # as sed and grep read it
            text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
            self._lines[path] = text.removesuffix("\n").split("\n") if text else []
        self.spend(len(self._lines[path]))
        return self._lines[path]

    def spend(self, lines: int) -> bool:
        """Account for a pass over so many lines. False once the budget is used up."""
        self._lines_left -= lines
        return self._lines_left > 0 and time.thread_time() < self._deadline

    def _find(self, full: str) -> str | None:
        for packages in ("/site-packages/", "/dist-packages/"):
            if packages in full:  # a dependency, or this project installed from a wheel
                module = full.rpartition(packages)[2]
                return (self._own(module) or self._own(f"src/{module}")) if "/" in module else None
        if full.startswith(f"{self.root}/"):
            file = self._own(full[len(self.root) + 1 :])
            return file and (self._original_of(file) or file)
        if "/lib/python" in full or "/Lib/" in full or "/node_modules/" in full:
            return None
        # Looking at a share such as //server/x would reach out to the network.
        is_here = not full.startswith("//") and os.path.isfile(full)
        if is_here and (linked := self._inside(full)):
            return linked
        parts = full.split("/")
        for start in range(max(2, len(parts) - 16), len(parts)):
            if file := self._own("/".join(parts[start:])):
                if is_here:
                    return file if self._is_copied_at("/".join(parts[:start]), file) else None
                mounts = (*_USUAL_MOUNTS, posixpath.basename(self.root))
                return file if "/" in file or parts[start - 1] in mounts else None
        return None

    def _own(self, path: str) -> str | None:
        full = f"{self.root}/{path}"
        return self._inside(full) if os.path.isfile(full) else None

    def _inside(self, full: str) -> str | None:
        real = os.path.realpath(full).replace(os.sep, "/")
        return real[len(self.root) + 1 :] if real.startswith(f"{self.root}/") else None

    def _original_of(self, file: str) -> str | None:
        """Ours, for a file of a git worktree kept inside the repository, as agents' often are."""
        folder = posixpath.dirname(file)
        while folder and not _is_worktree(f"{self.root}/{folder}"):
            folder = posixpath.dirname(folder)
        return self._own(file[len(folder) + 1 :]) if folder else None

    def _is_copied_at(self, folder: str, file: str) -> bool:
        """A worktree or a sandbox's copy, rather than another project with a file of that name."""
        return any(
            (ours := self.content(name)) and ours == _content(f"{folder}/{name}")
            for name in (file, *_PROJECT_FILES)
        )

    def _matching(self, pattern: str, cwd: str) -> list[str]:
        from fnmatch import fnmatchcase

        parts = self.folder(pattern, cwd).split("/")
        fixed = next((at for at, part in enumerate(parts) if _is_wild(part)), len(parts))
        if "/".join(parts).startswith(f"{self.root}/"):
            fixed = max(fixed, self.root.count("/") + 1)
        folders = [self._local_folder(parts[:fixed])]
        for part in parts[fixed:]:
            if not self.spend(len(folders)):
                return []
            if part == "**":
                folders = self._with_all_below(folders)
                continue
            folders = [
                f"{folder}/{name}"
                for folder in folders
                for name in self._listing(folder)
                if fnmatchcase(name, part) and (name[0] != "." or part[0] == ".")
            ][:MAX_FILES]
        return folders

    def _with_all_below(self, folders: list[str]) -> list[str]:
        found = list(folders)
        for folder in found:  # which grows, so the shallowest are listed before the budget ends
            found += (
                f"{folder}/{name}"
                for name, is_folder in self._listing(folder).items()
                if is_folder and name[0] != "." and name not in NOT_SOURCE
            )
        return list(dict.fromkeys(found))

    def _local_folder(self, parts: list[str]) -> str:
        folder = "/".join(parts)
        if f"{folder}/".startswith(f"{self.root}/"):
            return folder
        below = (f"{self.root}/{'/'.join(parts[start:])}" for start in range(2, len(parts))[-16:])
        top = self.root if parts and parts[-1] in _USUAL_MOUNTS else ""
        return next(filter(os.path.isdir, below), top)

    def _listing(self, folder: str) -> dict[str, bool]:
        """Each name in order, and whether it is a folder."""
        if not self.spend(1 + len(self._listings.get(folder, ()))):
            return {}
        if folder not in self._listings and len(self._listings) < _MAX_LOOKUPS:
            try:
                with os.scandir(folder) as entries:
                    names = sorted((it.name, it.is_dir(follow_symlinks=False)) for it in entries)
            except (OSError, ValueError):
                names = []
            self._listings[folder] = dict(names)
        return self._listings.get(folder, {})


def _content(full: str) -> bytes:
    return read_file(full, _MAX_FILE_BYTES) or b""


def _is_worktree(folder: str) -> bool:
    """A submodule's `.git` is such a pointer too, but to a folder with no `commondir`."""
    pointer = os.fsdecode(_content(f"{folder}/.git")).removeprefix("gitdir:").strip()
    return bool(pointer) and os.path.isfile(os.path.join(folder, pointer, "commondir"))


def _is_wild(word: str) -> bool:
    return "*" in word or "?" in word


def _brace_choices(word: str) -> list[str]:
    before, _, rest = word.partition("{")
    choices, closed, after = rest.partition("}")
    if not closed:
        return [word]
    return [before + choice + after for choice in choices.split(",")[:MAX_FILES]]
