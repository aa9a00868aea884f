"""Hands a coding agent the skills of a repository at the moment they matter.

`SkillHook` and `adapters` are public. The other packages are internal: each lists in its
`__init__` what `pytest_skillforge` may import from it.

A command hook starts for every tool call. So the modules that it always loads avoid `typing`, `re`
and `collections`, and take abstract types from `_collections_abc`, which `os` has loaded already.
"""

from _collections_abc import Callable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.hook.skill_hook import SkillHook

__all__ = ["SkillHook"]


def __getattr__(name: str) -> "type[SkillHook]":
    # On demand: `skillforge-hook` starts for every tool call, and most calls never need the hook.
    if name != "SkillHook":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from skillforge_runtime.hook.skill_hook import SkillHook

    return SkillHook


def _lazy_exports(package: str, *modules: str) -> "Callable[[str], object]":
    """A `__getattr__` that finds a package's exports in these modules, importing them on demand."""

    def load(name: str) -> object:
        for module in () if name.startswith("_") else modules:
            if name in (names := vars(__import__(f"{package}.{module}", fromlist=["__name__"]))):
                return names[name]
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load
