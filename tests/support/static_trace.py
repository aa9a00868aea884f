"""What an edit selects in a made-up trace, in which one test runs each function of the source."""

from pytest_skillforge.languages.impact import Edit
from skillforge_runtime.syntax import SourceFile, syntax_of


class StaticTrace:
    """A `TracedCode`. Functions named in `at_import` also ran while their file loaded.

    The test of `f` also runs `fCaller`.
    """

    def __init__(self, old, new, at_import):
        self._old, self._new, self._at_import = old, new, at_import
        self.bodies = {
            it.id: range(it.first + (it.last > it.first), it.last + 1)
            for path, source in old.items()
            for it in SourceFile(path, source).entities
            if it.kind == "function" and it.body_first <= it.last
        }

    def paths_with(self, text):
        known = (it for it in self._old if syntax_of(it).comment)
        return [it for it in known if text.encode() in self._old[it]]

    def derived(self, path, derive, *, new=False):
        return derive(path, (self._new if new else self._old).get(path, b""))

    def ran_at_import(self, path, lines):
        return any(it.name in self._at_import for it in self.running(path, lines))

    def is_test_file(self, path):
        return syntax_of(path).is_test_file(path, self._old.get)

    def run_by_affected_tests(self, impact):
        tests = {it for path, lines in impact.lines.items() for it in self.running(path, lines)}
        tests |= {
            it for it in self.bodies if it.name.removesuffix("Caller") in {t.name for t in tests}
        }
        return len(tests), lambda path: {
            n for it in tests if it.path == path for n in self.bodies[it]
        }

    def running(self, path, lines):
        lines = set(lines)
        return {it for it, body in self.bodies.items() if it.path == path and lines & {*body}}


def selected(language, files, path, old, new, at_import=()):
    """Functions whose tests run; `load:` a file whose loaders do; `all:` a whole test file."""
    before = {name: text.encode() for name, text in files.items()}
    after = dict(before)
    if new is None:
        del after[path]
    else:
        assert old in files.get(path, "")
        after[path] = files.get(path, "").replace(old, new, 1).encode()
    code = StaticTrace(before, after, at_import)
    comparison = language.compare(before.get(path, b""), after.get(path, b""))
    if comparison.is_cosmetic:
        return "cosmetic"
    impact = language.impact(
        [Edit(path, before.get(path), after.get(path), comparison)], [], [], code
    )
    places = [*impact.lines.items(), *(it for its in impact.reused.values() for it in its)]
    found = {it.name for place in places for it in code.running(*place)}
    found |= {f"load:{it}" for it in impact.reloaded} | {f"all:{it}" for it in impact.test_files}
    return "everything" if impact.everything else " ".join(sorted(found))
