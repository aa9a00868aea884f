"""Ids of code and of tests. They are strings, and are stored as such."""


class _Id(str):
    """A path from the repository's root, then optionally `::` and a name in that file."""

    __slots__ = ()

    @property
    def path(self) -> str:
        return self.partition("::")[0]

    @property
    def name(self) -> str:
        """Empty for a whole file."""
        return self.partition("::")[2]

    def is_within(self, target: str) -> bool:
        """Whether it is `target`, or is inside that folder, file, class or function."""
        separators = ("::", ".", "[") if "::" in target else ("/", "::")
        return target in (".", self) or self.startswith(tuple(target + it for it in separators))

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> dict[str, object]:
        """Lets stored records hold ids, without importing pydantic here."""
        convert = {"type": "no-info", "function": cls}
        return {"type": "function-after", "function": convert, "schema": {"type": "str"}}


class EntityId(_Id):
    """A file, class or function: `path/from/root.py::Class.method`."""

    __slots__ = ()

    @classmethod
    def of(cls, path: str, name: str = "") -> "EntityId":
        return cls(f"{path}::{name}" if name else path)

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def top_name(self) -> str:
        """The name of the outermost class or function that holds it."""
        return self.name.partition(".")[0]

    @property
    def movable_name(self) -> str:
        """What moves from file to file as one: a method of Go does so without its type."""
        return ".".join(self.name.split(".")[:2]) if self.path.endswith(".go") else self.top_name

    @property
    def parent(self) -> "EntityId":
        """The class, function or file that holds it. A file is its own parent."""
        return EntityId.of(self.path, self.name.rpartition(".")[0])

    @property
    def lineage(self) -> "list[EntityId]":
        """Itself, then each entity around it, ending with the file."""
        return [self, *self.parent.lineage] if self.name else [self]


class TestId(_Id):
    """A test: `path/from/root.py::Group::name[parameters]`, whatever runs it."""

    __slots__ = ()
    __test__ = False

    @property
    def without_parameters(self) -> "TestId":
        name = self.name.partition("[")[0]
        return TestId(f"{self.path}::{name}" if name else self.path)

    @property
    def parameters(self) -> str:
        return self.name.partition("[")[2].removesuffix("]")

    @property
    def short_name(self) -> str:
        return self.without_parameters.rpartition("::")[2]
