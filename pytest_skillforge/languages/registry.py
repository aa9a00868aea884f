"""The `Language` for a path."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

from pytest_skillforge.languages.protocol import Language
from pytest_skillforge.languages.python.language import Python
from pytest_skillforge.languages.units import Edits, Unit, by_file
from skillforge_runtime.base import EntityId


@cache
def _go() -> Language:
    from pytest_skillforge.languages.go.language import Go

    return Go()


@cache
def _javascript() -> Language:
    from pytest_skillforge.languages.javascript.language import JavaScript

    return JavaScript()


@cache
def _typescript() -> Language:
    from pytest_skillforge.languages.javascript.language import TypeScript

    return TypeScript()


# Imported on first use: `check` starts after every edit, and most repositories have one language.
LANGUAGES: dict[str, Callable[[], Language]] = {
    ".py": cache(Python),
    ".go": _go,
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), _javascript),
    **dict.fromkeys((".ts", ".mts", ".cts", ".tsx"), _typescript),
}


def has_language(path: str) -> bool:
    return posixpath.splitext(path)[1] in LANGUAGES


def language_of(path: str) -> Language | None:
    """The file's language, or None if it is not source code in a language that we know."""
    return language_for(path) if has_language(path) else None


def language_among(extensions: tuple[str, ...], path: str) -> Language | None:
    return language_of(path) if path.endswith(extensions) else None


def language_for(source_path: str) -> Language:
    return LANGUAGES[posixpath.splitext(source_path)[1]]()


def main_language(paths: Iterable[str]) -> Language:
    """The language that most of these files are in."""
    counts = Counter(LANGUAGES.get(posixpath.splitext(it)[1]) for it in paths)
    return max(LANGUAGES.values(), key=counts.__getitem__)()


def is_constructor(entity: EntityId) -> bool:
    return language_for(entity.path).is_constructor(entity)


def has_code(unit: Unit, lines: Iterable[str]) -> bool:
    """Whether any of these lines, in the unit's language, is more than a comment."""
    comment = language_for(unit.source.path).idioms.comment_line
    return any(line.strip() and not comment.match(line) for line in lines)


def apply_edits(edits: Edits) -> dict[str, bytes]:
    return {
        file.path: language_for(file.path).splice(file, its) for file, its in by_file(edits).items()
    }
