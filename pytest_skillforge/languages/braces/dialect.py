"""What differs between the languages that share this package."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Literal, NamedTuple, Protocol

from tree_sitter import Node

from pytest_skillforge.languages.protocol import Project
from skillforge_runtime.syntax import SourceFile

# never, always: a condition's value. skip: a statement. drop: an entry of an object.
# rethrow, bind and rethrow: a handler's `{`. fail, fail instead: in a block, and outside one.
Form = Literal[
    "never", "always", "skip", "drop", "rethrow", "bind and rethrow", "fail", "fail instead"
]


class Variable(NamedTuple):
    """Anything that a name can mean."""

    node: Node  # the name, where it is declared
    scope: Node
    since: int = 0  # the offset from which it is in scope


class Import(NamedTuple):
    bound: str
    module: str
    name: str  # in that module; `*` for the module itself
    node: Node  # the least to cut out, to be rid of it
    text: str  # a statement that imports it alone


class Dialect(Hashable, Protocol):
    suffixes: Sequence[str]  # one for each of its grammars
    endings: tuple[str, ...]  # of the files that it can import
    is_typed: bool  # whether every member has a declaration
    fences: frozenset[str]  # what Markdown calls it
    # What goes before and after a node. `ON` stands for whether the probe is active.
    forms: dict[Form, tuple[str, str]]
    appendix: str  # what the forms call, if anything
    # Around code that cannot stand alone, as a method cannot.
    contexts: Sequence[tuple[str, str]]
    everyday: frozenset[str]  # the names of the language and its standard types
    mutators: re.Pattern[str]  # calls that change their object, or else their first argument
    waits: re.Pattern[str]  # calls without which other code may wait for ever
    constructor: re.Pattern[str]  # matches its dotted name

    def is_on(self, number: int, first: int) -> str:
        """An expression, for the file whose probes are numbered from `first`."""

    def with_switch(self, file: SourceFile, first: int) -> bytes:
        """With what that expression needs."""

    def is_refusal(self, statement: Node) -> bool:
        """Whether it ends the function with an error."""

    def variables_of(self, node: Node) -> Iterable[Variable]:
        """Those that this node itself declares, without imports."""

    def is_reference(self, name: Node) -> bool:
        """Whether a name that declares nothing is looked up in the scopes around it."""

    def without_unused(self, file: SourceFile, variable: Variable, uses: Sequence[Node]) -> bytes:
        """Without a variable that nothing reads, if it can go. `uses` only set it."""

    def imports(self, file: SourceFile) -> list[Import]: ...

    def with_import(self, file: SourceFile, statement: str) -> bytes: ...

    def usual_import(self, reference: Node) -> str:
        """The statement that an undefined name is sure to need, if there is one."""

    def is_implied(self, file: SourceFile, name: str) -> bool:
        """Whether the file needs an import without naming it."""

    def paths_of(self, module: str, importer: str, project: Project) -> Sequence[str]:
        """The source files that an import names."""

    def package_of(self, path: str, project: Project) -> Sequence[str]:
        """The files whose names a file sees without an import, itself first."""

    def receiver(self, function: Node) -> str:
        """What a method calls its own object."""
