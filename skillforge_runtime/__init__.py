"""Hands a coding agent the skills of a repository at the moment they matter."""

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
