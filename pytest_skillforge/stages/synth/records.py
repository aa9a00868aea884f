"""What a model is to practise, and how each feature went."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from pytest_skillforge.base import Format
from skillforge_runtime.base import EntityId, TestId

# broke: stable tests failed. recalled: they passed, with all but the original text.
Result = Literal["broke", "passed", "recalled", "unusable"]


@dataclass(frozen=True)
class Feature:
    """A test with the functions that may carry its behaviour, the one it was chosen for first."""

    id: str
    test: TestId
    candidates: tuple[EntityId, ...]
    is_whole: bool = False  # all are rewritten, and not only those that the model picks


@dataclass(frozen=True)
class FeaturePlan:
    """Stored before the first request, so that a resumed run asks about the same features."""

    model: str
    features: tuple[Feature, ...]


@dataclass(frozen=True)
class Selection:
    entities: tuple[EntityId, ...]
    purpose: str  # what the test is for
    roles: dict[EntityId, str]  # what each entity is for
    by_model: bool


@dataclass(frozen=True)
class LevelResult:
    """How the rewrite at one context level went."""

    level: Annotated[int, Field(alias="rung")]
    result: Result
    tokens: int
    unusable: tuple[str, ...] = ()  # why each earlier attempt was none


@dataclass(frozen=True)
class Practice:
    feature: Feature
    selection: Selection
    results: Annotated[tuple[LevelResult, ...], Field(alias="climbs")]
    issue: str | None
    # The feature is practised again when one of these entities no longer has this fingerprint.
    watched: dict[EntityId, str]
    cut_off_at: int | None = None  # the limit on replies that left it without a usable rewrite

    @property
    def result(self) -> Result:
        return self.results[-1].result


PLANS = Format("plans", FeaturePlan)  # one for each model
PRACTICES = Format("practice", Practice)  # under the feature's id
