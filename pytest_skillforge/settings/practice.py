"""Which skills a run builds: learned ones, by practice, and measured ones, by probing."""

from dataclasses import dataclass

from pytest_skillforge.settings.fields import setting


class _Unstated(float):
    """A default, as against the same number from the user."""


@dataclass(frozen=True, kw_only=True)
class PracticeSettings:
    tests: int = setting(20, "Features to practise with a model.", minimum=1)
    focus: tuple[str, ...] = setting(
        (), "Practise only this: a test id, a test or source path, or an entity.", metavar="TARGET"
    )
    task: str | None = setting(
        None,
        "Practise only the code that a task is about: its text, or a file that holds it.",
        metavar="TEXT|FILE",
        user_only=True,
    )
    rewrite: bool = setting(True, "Practise on blind rewrites.")
    replay: bool = setting(True, "Practise on past fixes, undone on today's code.")
    fixes: int | None = setting(
        None, "Past fixes to replay. Default: 10 with a model, 100 without.", minimum=1
    )
    probe_issues: bool = setting(
        True, "Where the model makes no mistake, practise on a probe that broke tests."
    )
    practice_steps: int = setting(
        4, "Turns for the repair of a practice issue, up to --max-steps.", minimum=1
    )
    practice_output_chars: int = setting(
        2500, "What that repair sees of a command's output, up to --output-chars.", minimum=200
    )
    verify_pairs: int = setting(
        1, "Blind rewrites with and without each local lesson, to verify it.", minimum=0
    )

    @property
    def is_aimed(self) -> bool:
        return bool(self.focus) or self.task is not None


@dataclass(frozen=True, kw_only=True)
class MeasureSettings:
    measured: bool = setting(True, "Build measured skills, which need no model.")
    max_minutes: float = setting(
        _Unstated(10.0),
        "Stop tracing and probing in time to end after this long; 0 only traces and finds twins. "
        "Unless it is given, the trace is finished, and probing stops sooner where the suite is "
        "quicker. The next run carries on.",
        minimum=0,
    )

    @property
    def has_time_limit(self) -> bool:
        return not isinstance(self.max_minutes, _Unstated)
