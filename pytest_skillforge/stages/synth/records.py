"""What a model is to practise, and how each feature went."""

from dataclasses import dataclass
from typing import Literal

from pytest_skillforge.base.store import Format

# broke: stable tests failed. recalled: they passed, with all but the original text.
Result = Literal["broke", "passed", "recalled", "unusable"]


@dataclass(frozen=True)
class Feature:
    """A test with the functions that may carry its behaviour, most specific first."""

    id: str
    test: str
    candidates: tuple[str, ...]


@dataclass(frozen=True)
class FeaturePlan:
    """Stored before the first request, so that a resumed run asks about the same features."""

    model: str
    features: tuple[Feature, ...]


@dataclass(frozen=True)
class Selection:
    entities: tuple[str, ...]
    purpose: str  # what the test is for
    roles: dict[str, str]  # what each entity is for
    by_model: bool


@dataclass(frozen=True)
class LevelResult:
    """One rung of the ladder, tried."""

    rung: int
    result: Result
    tokens: int
    unusable: tuple[str, ...] = ()  # why each earlier attempt was none


@dataclass(frozen=True)
class Practice:
    feature: Feature
    selection: Selection
    climbs: tuple[LevelResult, ...]
    issue: str | None
    # The feature is practised again when one of these entities no longer has this fingerprint.
    watched: dict[str, str]
    cut_off_at: int | None = None  # the limit on replies that left it without a usable rewrite

    @property
    def result(self) -> Result:
        return self.climbs[-1].result


PLANS = Format("plans", FeaturePlan, version=1)  # one for each model
PRACTICES = Format("practice", Practice, version=1)  # under the feature's id
