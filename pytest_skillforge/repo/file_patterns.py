"""Which names are leftovers, secrets or ignored, and so no part of the code."""

import fnmatch
import posixpath
import re
from collections.abc import Callable

from pathspec import GitIgnoreSpec

from skillforge_runtime.base import STORE_FOLDER, decode_text


def _any_of(patterns: str) -> Callable[[str], object]:
    return re.compile("|".join(map(fnmatch.translate, patterns.split())), re.IGNORECASE).match


# Caches, histories and backups: each may hold a function's original body.
is_leftover = _any_of(
    f"{STORE_FOLDER} .git .hg .svn .jj .history .idea __pycache__ .*_cache .cache .hypothesis .tox "
    ".nox .eggs .ipynb_checkpoints node_modules htmlcov .coverage .coverage.* .testmondata* "
    ".next .nuxt .svelte-kit .turbo .vite .parcel-cache .nyc_output .eslintcache *.tsbuildinfo "
    "*.pyc *.pyo *.orig *.rej *.bak *~ .*.sw? #*# .DS_Store"
)
is_secret = _any_of(
    ".env .env.* *.env .envrc .netrc .pypirc .npmrc .pgpass .git-credentials .secrets* .aws .ssh "
    ".gnupg .kube id_rsa* id_dsa* id_ecdsa* id_ed25519* *.tfstate* *.tfvars"
)
# Test data often has such names, so they count against a file only when it is ignored too.
may_be_secret = _any_of(
    "*secret* *credential* *password* *api?key* *apikey* token token.* *_token* *.token *.pem "
    "*.key *.p12 *.pfx *.jks *.keystore local?settings.* settings?local.* *.local.*"
)
_is_template = _any_of("*.example *.sample *.template *.dist *.test *.testing")
_may_hold_code = _any_of(
    "*.py *.py[iwx] *.pxd *.go *.[jt]s *.[jt]sx *.[cm][jt]s *.ipynb *.patch *.diff"
)


def is_test_data(path: str) -> bool:
    """A file such as `tests/expected/page.md.orig`, which only has the name of a backup."""
    *folders, name = path.split("/")
    original, ending = posixpath.splitext(name)
    return (
        ending in (".orig", ".rej", ".bak")
        and "." in original
        and not {"test", "tests", "testing", "testdata"}.isdisjoint(folders)
        and not any(it(original) for it in (_may_hold_code, is_leftover, is_secret, may_be_secret))
    )


def is_never_copied(path: str) -> bool:
    """Whether the path stays out of every copy, even when it is committed."""
    if STORE_FOLDER in path.split("/") or "__pycache__" in path.split("/"):
        return True
    return "/" not in path and bool(is_secret(path)) and not _is_template(path)


class IgnoreFiles:
    """`.gitignore` files read without git: for a plain folder, and for a copy."""

    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self._read = read
        self._specs: dict[str, GitIgnoreSpec] = {}

    def ignores(self, path: str) -> bool:
        """The path of a folder ends with a slash."""
        folder = path.rstrip("/")
        while folder:
            folder = posixpath.dirname(folder)
            decision = self._spec(folder).check_file(path[len(folder) :].lstrip("/")).include
            if decision is not None:
                return decision
        return False

    def _spec(self, folder: str) -> GitIgnoreSpec:
        if folder not in self._specs:
            text = decode_text(self._read(posixpath.join(folder, ".gitignore")) or b"")
            self._specs[folder] = GitIgnoreSpec.from_lines(filter(_is_valid, text.splitlines()))
        return self._specs[folder]


def _is_valid(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False  # git passes over such a line too
    return True
