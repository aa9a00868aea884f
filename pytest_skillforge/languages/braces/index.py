"""Finding declarations across a project, and showing them as an outline."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pytest_skillforge.languages.braces.declarations import DeclaredName, declarations_in
from pytest_skillforge.languages.braces.dialect import Dialect
from pytest_skillforge.languages.braces.names import names_in
from pytest_skillforge.languages.protocol import Project
from pytest_skillforge.languages.units import Unit
from pytest_skillforge.repo import source_in

MOST_OVERLOADS = 3
_MOST_FIELDS = 20


class Index:
    """The project's declarations, without those on masked lines."""

    def __init__(self, dialect: Dialect, project: Project, masked: Sequence[Unit]) -> None:
        self.dialect, self.project, self._masked = dialect, project, masked

    def named(self, name: str, paths: Iterable[str], owner: str | None = "") -> list[DeclaredName]:
        """With no `owner`, members of anything."""
        return [
            it
            for path in self.paths_with(name, paths)
            for it in self.within(path)
            if it.name == name
            and it.kind != "import"
            and (it.owner if owner is None else it.owner == owner)
        ]

    def visible(self, name: str, path: str) -> list[DeclaredName]:
        """What a name means at the top level of a file."""
        imported = names_in(self.dialect, source_in(self.project.tree, path)).imports.get(name)
        if imported is None:
            return self.named(name, self.dialect.package_of(path, self.project))
        paths = self.dialect.paths_of(imported.module, path, self.project)
        if imported.name not in ("*", "default"):
            return self.exported(imported.name, paths)
        return self.named("default", paths) or self.named(name, paths)

    def exported(self, name: str, paths: Sequence[str]) -> list[DeclaredName]:
        """A module may only pass it on, from the one file that declares it."""
        if (found := self.named(name, paths)) or not paths:
            return found
        found = self.named(name, self.project.source_paths)
        return found if len({it.path for it in found}) == 1 else []

    def lineage(self, owner: DeclaredName) -> list[DeclaredName]:
        found = [owner]
        for it in found:  # it grows
            bases = (base for name in it.bases for base in self.visible(name, it.path))
            found += [base for base in bases if base not in found]
        return found

    def member(self, owners: Iterable[DeclaredName], name: str) -> list[DeclaredName]:
        found = (
            self.named(name, self.dialect.package_of(it.path, self.project), it.dotted)
            for owner in owners
            for it in self.lineage(owner)
        )
        members = next(filter(None, found), [])
        return members[: MOST_OVERLOADS if members and members[0].kind == "function" else 1]

    def parts(self, owner: DeclaredName) -> list[DeclaredName]:
        """What it takes to make one."""
        fields = [
            it
            for each in self.lineage(owner)
            for it in self.within(each.path)
            if it.owner == each.dotted and it.kind == "value"
        ]
        return self.member([owner], "constructor") or fields[:_MOST_FIELDS]

    def neighbour(self, declared: DeclaredName) -> list[DeclaredName]:
        alike = [
            it
            for it in self.within(declared.path)
            if (it.owner, it.kind) == (declared.owner, declared.kind)
            and it.kind != "import"
            and it.name not in (declared.name, "constructor")
        ]
        return sorted(alike, key=lambda it: abs(it.line - declared.line))[:1]

    def outline(self, path: str, declarations: Sequence[DeclaredName]) -> str:
        """Those of one file, each member inside its type."""
        every = self.within(path)
        shown = [it for it in declarations if it.path == path]
        owners = {it.owner for it in shown if it.is_inside}
        types = [it for it in every if it.dotted in owners and it.text.endswith("{")]
        inner = [it for it in shown if it.is_inside and it.owner in {t.dotted for t in types}]
        lines = []
        for it in sorted({*shown, *types} - {*inner}, key=lambda it: (it.line, it.text)):
            members = sorted((m for m in inner if m.owner == it.dotted), key=lambda m: m.line)
            if not it.text.endswith("{"):
                lines.append(_with_summary(it.text, it))
            elif not members:
                lines.append(_with_summary(f"{it.text} ... }}", it))
            else:
                lines.append(_with_summary(it.text, it) if it in shown else it.text)
                lines += dict.fromkeys(_with_summary(f"  {m.text}", m) for m in members)
                names = {m.name for m in every if m.is_inside and m.owner == it.dotted}
                lines.append("}" if names <= {m.name for m in members} else "  ... }")
        return "\n".join(line for at, line in enumerate(lines) if lines[at - 1 : at] != [line])

    def within(self, path: str) -> list[DeclaredName]:
        declarations = declarations_in(self.dialect, source_in(self.project.tree, path))
        return [it for it in declarations if not self.is_masked(path, it.line)]

    def paths_with(self, word: str, paths: Iterable[str]) -> Iterator[str]:
        tree, wanted = self.project.tree, word.encode()
        own = (it for it in paths if it.endswith(self.dialect.endings))
        return (it for it in own if wanted in (tree.read(it) or b""))

    def is_used_elsewhere(self, name: str) -> bool:
        use = re.compile(rf"\.{re.escape(name)}\b|\b{re.escape(name)}:")
        return any(
            use.search(line) and not self.is_masked(path, number)
            for path in self.paths_with(name, self.project.source_paths)
            for number, line in enumerate(source_in(self.project.tree, path).lines, start=1)
        )

    def is_masked(self, path: str, line: int) -> bool:
        spans = (unit.hidden for unit in self._masked if unit.source.path == path)
        return any(first <= line <= last for first, last in spans)


def _with_summary(text: str, declared: DeclaredName) -> str:
    return f"{text}  // {declared.summary}" if declared.summary else text
