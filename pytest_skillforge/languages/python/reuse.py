"""Following altered code to the values that are kept of it, and to the code that reads those."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache

from pytest_skillforge.languages.impact import Impact, Place, TracedCode
from pytest_skillforge.languages.python.effects import is_standard
from pytest_skillforge.languages.python.kept_values import Kept
from pytest_skillforge.languages.python.mentions import Defined, Mention, module_of
from pytest_skillforge.languages.python.traced_source import Found, TracedSource

# Calls are matched by name, so each step up, and each namesake, joins code that never meets.
_MOST_CALLS_UP = 5
_MOST_NAMESAKES = 2
_FEW_TESTS = 10
_COMMON_METHODS = {it for kind in (str, dict, list, set) for it in dir(kind)}


class Reuse:
    def __init__(self, source: TracedSource, impact: Impact) -> None:
        self._source, self._impact = source, impact
        self._test_count, ran = source.code.run_by_affected_tests(impact)
        self._ran = cache(ran)
        self._seen: set[object] = set()

    def follow(self, altered: Iterable[Found], added: Iterable[Found]) -> None:
        for path, it in added:
            for place, _, _ in it.keeps:
                self._kept(path, it, (place, 0, False))
        waiting = deque((path, it, 0) for path, it in altered)
        while waiting:
            path, it, depth = waiting.popleft()
            for kept in it.keeps:
                # An altered statement may make a store run that did not before.
                if not depth or kept[1] in self._ran(path):
                    self._kept(path, it, kept)
            function = self._function_of(path, it)
            if function and self._is_new(path, function):
                is_cached = function.is_cached or any(map(self._keeps_results, function.parents))
                if is_cached:
                    body = Place(path, range(function.body_first, function.last + 1))
                    self._reads(path, function, body)
                for where, call in self._calls(path, function, is_cached, depth):
                    if is_cached:
                        self._reads(path, function, Place(where, call.lines))
                    if not self._ran(where).isdisjoint(call.lines):
                        waiting.append((where, call, depth + 1))
        if self._test_count <= _FEW_TESTS:
            self._follow_first_uses()

    def _follow_first_uses(self) -> None:
        """Any call, however far or computed, may be part of a set-up that a process does once.

        That is suspected where few tests ran the altered code, and one of them did such a set-up.
        """
        code = self._source.code
        for path in dict.fromkeys([*code.paths_with("global "), *code.paths_with("cls.")]):
            for it in self._source.statements(path) if self._ran(path) else ():
                for kept in it.keeps:
                    place, line, replaces = kept
                    is_candidate = replaces and line in self._ran(path) and "self." not in place
                    if is_candidate and code.ran_once(path, line):
                        self._kept(path, it, kept)

    def _calls(self, path: str, function: Defined, is_cached: bool, depth: int) -> Iterator[Found]:
        *around, name = function.scope
        source = self._source
        is_method = any(it.is_class and [*it.scope] == around for it in source.defined(path))
        found: Iterable[Found]
        if depth >= _MOST_CALLS_UP and not is_cached:
            found = ()
        elif not around or (is_method and name.startswith("__") and name.endswith("__")):
            found = source.uses(path, function.scope[0], is_defined=False)
        elif is_method and (is_cached or self._is_distinct(name)):
            found = source.mentioning(name, {f".{name}"})
        else:
            words = {f"self.{name}", f"cls.{name}"} if is_method else {name}
            found = ((path, it) for it in source.statements(path) if words & it.words)
        return (it for it in found if it[1].function)

    def _is_distinct(self, method: str) -> bool:
        if method in _COMMON_METHODS:
            return False
        files = [it for it in self._source.code.paths_with(f"def {method}(") if self._ran(it)]
        namesakes = (
            it
            for path in files
            for it in self._source.defined(path)
            if it.scope[-1] == method
            and not self._ran(path).isdisjoint(range(it.body_first, it.last + 1))
        )
        return sum(1 for _ in namesakes) <= _MOST_NAMESAKES

    def _keeps_results(self, decorator: str) -> bool:
        name, source = decorator.rpartition(".")[2], self._source
        return not is_standard(decorator) and any(
            it.keeps
            for keyword in ("def", "class")
            for path, found in source.definitions(keyword, name)
            for it in source.within(path, range(found.first, found.last + 1))
            if len(it.scope) > len(found.scope)
        )

    def _kept(self, path: str, it: Mention, kept: Kept) -> None:
        (place, line, replaces), source = kept, self._source
        function = self._function_of(path, it)
        if not self._is_new(path, kept, it.scope):
            return
        owner, _, name = place.rpartition(".")
        found: Iterable[Found]
        if owner == "self":
            own = (each for each in source.statements(path) if each.scope == it.scope)
            found = ((path, each) for each in own if each.words & {place, f"'{name}"})
        elif owner:
            # Through `cls`, it can be read by way of any subclass or instance.
            found = source.mentioning(name, {f".{name}"})
            found = (it for it in found if owner == "cls" or it[0] == path or place in it[1].words)
        else:
            found = (
                use
                for home in self._homes(path, name)
                for use in source.uses(home, name, is_defined=False)
            )
        # A test that stored the value itself did not read another's.
        stores = [Place(path, [line])] * replaces
        for where, each in found:
            if each.function:
                self._reads(
                    path, function if owner == "self" else None, Place(where, each.lines), *stores
                )

    def _homes(self, path: str, name: str) -> list[str]:
        imports = (each for it in self._source.statements(path) for each in it.imports)
        origins = tuple(f".{origin}" for origin, _, bound in imports if bound == name)
        others = self._source.code.paths_with(name) if origins else ()
        return [path, *(it for it in others if f".{module_of(it)}".endswith(origins))]

    def _reads(self, path: str, method: Defined | None, reader: Place, *spared: Place) -> None:
        """Nor did a test that made the object itself get it from another."""
        constructor = (*method.scope[:-1], "__init__") if method and not _is_shared(method) else ()
        for it in self._source.defined(path):
            lines = range(it.body_first, it.last + 1)
            if it.scope == constructor and not self._source.code.ran_at_import(path, lines):
                spared = (*spared, Place(path, lines))
        self._impact.reused[tuple(Place(it.path, tuple(it.lines)) for it in spared)].append(reader)

    def _function_of(self, path: str, it: Mention) -> Defined | None:
        return next(
            (
                f
                for f in self._source.defined(path)
                if f.scope == it.scope and not f.is_class and f.first == it.function
            ),
            None,
        )

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def _is_shared(method: Defined) -> bool:
    """Whether its results outlive the object, as with `lru_cache`."""
    return any("cache" in it and "property" not in it for it in method.parents)


def variables_set(path: str, code: TracedCode) -> Iterator[tuple[Place, Place, Place]]:
    inside = [it for it in TracedSource(code).statements(path) if it.function]

    def lines(chosen: Iterable[Mention]) -> Place:
        return Place(path, [line for it in chosen for line in it.lines])

    stores = {(it.function, *kept) for it in inside for kept in it.keeps if "self." not in kept[0]}
    for name in sorted({place for _, place, _, _ in stores}):
        writers = {function for function, place, _, _ in stores if place == name}
        yield (
            Place(path, [line for _, place, line, _ in stores if place == name]),
            lines(it for it in inside if it.function in writers),
            lines(it for it in inside if name in it.words),
        )
