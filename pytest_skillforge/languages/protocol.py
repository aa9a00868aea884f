"""What the stages must know of a programming language, beyond the runtime's `Syntax`."""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from pytest_skillforge.languages.idioms import Idioms
from pytest_skillforge.languages.impact import CodeDiff, Edit, Impact, Place, TracedCode
from pytest_skillforge.languages.probes import Probe
from pytest_skillforge.languages.statements import LogicalLine
from pytest_skillforge.languages.units import Edits, LineEdit, Span, Unit
from pytest_skillforge.repo import Tree
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import Entity, SourceFile


@dataclass(frozen=True, eq=False)  # each is its own key in a cache
class Project:
    """The files that imports are resolved against."""

    tree: Tree
    source_paths: Sequence[str]


class Use(NamedTuple):
    """An attribute, or a key in quotes, that some code reads, or gives a value."""

    entity: EntityId
    line: int
    kind: Literal["read", "write"]
    name: str
    is_own: bool  # of the method's own object


class Call(NamedTuple):
    caller: EntityId  # the file, for a call outside any definition
    line: int


class Lookup(NamedTuple):
    """What a developer would look up to write some code."""

    outlines: Mapping[str, str]  # declarations, by file
    names: Sequence[str]  # settings and keys that other code uses and nothing declares


class Family(NamedTuple):
    """The other functions that do the same job as one."""

    label: str  # in the plural, as a prompt says it
    members: tuple[EntityId, ...]
    about: Set[str] | None = None  # the only names that could be a habit of theirs


class TitledTest(NamedTuple):
    """A test that is a call, and no definition."""

    title: str  # as in its id; empty where it is worked out at run time
    lines: Span
    around: tuple[Span, ...]  # the statements that hold it, the outermost first, then its own


class Language(Protocol):
    """Stateless and thread-safe. `executed` holds the lines of the file that tests ran."""

    name: str  # as a prompt says it
    comment: str  # what starts a comment that runs to the end of the line
    idioms: Idioms

    def is_constructor(self, entity: EntityId) -> bool: ...

    def compare(self, old: bytes, new: bytes) -> CodeDiff | None:
        """None where either version does not compile. A missing file is an empty one."""

    def impact(
        self,
        edits: Sequence[Edit],
        names: Iterable[str],
        readers: Iterable[Place],
        code: TracedCode,
    ) -> Impact:
        """The code that may behave otherwise after these edits.

        Changed data files count too: `readers` read some, and the others go by these `names`.
        """

    def variables_set(self, path: str, code: TracedCode) -> Iterable[tuple[Place, Place, Place]]:
        """For each of a file's variables that functions set: where, those functions, its uses."""

    def uses(self, file: SourceFile) -> Iterable[Use]: ...

    # Callers

    def aliases(self, file: SourceFile, name: str) -> Set[str]:
        """The other names that its imports give to a name, and maybe more. Does not parse."""

    def calls_of(
        self, entity: EntityId, names: Collection[str], paths: Sequence[str], project: Project
    ) -> Iterable[Call]:
        """The calls in these files, by one of these names, that surely mean the entity."""

    # Probing

    def probes(
        self, file: SourceFile, entity: EntityId, executed: Container[int]
    ) -> list[Probe]: ...

    def switched(self, file: SourceFile, chosen: Sequence[Probe], first: int = 1) -> bytes | None:
        """The file with all these probes in it, and every line where it was.

        They are numbered from `first`, and number N is active when `SWITCH_VARIABLE` is N. None
        for a language in which that would save no build.
        """

    def tripwire(
        self, file: SourceFile, entity: EntityId, executed: Container[int]
    ) -> Probe | None:
        """A probe that fails with `TRIPWIRE_MESSAGE` early in the function, to show its callers."""

    def omit(self, file: SourceFile, probe: Probe) -> bytes:
        """The file as if its author had forgotten the decision. Lines may move."""

    def with_error(self, file: SourceFile, entity: Entity, message: str) -> bytes | None:
        """The file with this function failing at once. None where that cannot be written."""

    # Undoing a past fix

    def statements(self, lines: Sequence[str], first: int) -> Iterable[LogicalLine]:
        """Of some lines, which start at line `first`, in any version of the language."""

    def undefined_names(self, file: SourceFile) -> Set[str]:
        """The names that it uses, but neither defines nor imports."""

    def restoring(self, file: SourceFile, name: str, earlier: SourceFile) -> LineEdit | None:
        """An edit that imports or defines a name as an earlier file did."""

    def removing(self, file: SourceFile, name: str) -> LineEdit | None:
        """An edit that takes out the import, constant or definition of a dotted name."""

    def titled_tests(self, file: SourceFile) -> Iterable[TitledTest]: ...

    # Blind rewrites

    def habit_scores(self, file: SourceFile, project: Project) -> Mapping[EntityId, float]:
        """For each function with enough in it to get wrong, a positive score."""

    def unit(self, file: SourceFile, entity: EntityId, executed: Collection[int]) -> Unit | None:
        """The part of a function to mask, if any of it ran. Raises `Unreadable`."""

    def block(self, file: SourceFile, entity: EntityId, lines: Span) -> Unit | None:
        """The fewest whole statements of a function around these lines. Raises `Unreadable`."""

    def is_listing(self, unit: Unit) -> bool:
        """Whether it only registers or assigns many things, which nobody could guess."""

    def look_up(self, gaps: Sequence[Unit], masked: Sequence[Unit], project: Project) -> Lookup:
        """The declarations that the gaps need, with nothing from a masked line."""

    def documentation(self, file: SourceFile) -> list[Span]:
        """The lines of its docstrings, or of the comments above its definitions."""

    def calls_to(self, unit: Unit) -> list[int]:
        """Lines of the unit's file that show how it is called."""

    def edits_from(self, reply: str, gaps: Sequence[Unit]) -> Edits:
        """For each gap a model's code, then any `Support` for it. Raises `UnusableRewrite`."""

    def splice(self, file: SourceFile, edits: Sequence[LineEdit]) -> bytes:
        """The file with the edits, and every other byte as it was.

        Where an import that is missing or unused may stop a build, the imports are made to fit.
        """

    def guessed_a_name(self, symptom: str) -> bool:
        """Whether an error says that a name was guessed, rather than that a habit was missed."""

    # Lessons

    def families_of(self, entity: EntityId, project: Project) -> Iterable[Family]: ...

    def vocabulary(self, file: SourceFile, entity: EntityId) -> Set[str]:
        """A function's calls, their keywords and its attributes, without the language's own."""
