"""What a model practises on, and how its lessons are checked."""

from dataclasses import dataclass

from pytest_skillforge.settings.fields import setting


@dataclass(frozen=True, kw_only=True)
class PracticeSettings:
    tests: int = setting(20, "Features to practise with a model.", minimum=1)
    focus: tuple[str, ...] = setting(
        (),
        "Practise only this: a test id, a test or source path, or an entity.",
        metavar="TARGET",
    )
    probe_issues: bool = setting(
        True, "Where the model makes no mistake, practise on a probe that broke tests."
    )
    verify_pairs: int = setting(
        1, "Blind rewrites with and without each local lesson, to verify it.", minimum=0
    )
