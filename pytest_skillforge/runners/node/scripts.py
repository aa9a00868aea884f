"""Reading the runner and its options out of a package's `test` script, or the user's arguments."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence

from pytest_skillforge.guest.node.suite import NODE_TEST, Suite

RUNNERS = ("vitest", "jest", "mocha")
# By a word of the script, and by a dependency.
UNSUPPORTED = {
    **{
        it: it for it in ("ava", "tap", "tape", "uvu", "jasmine", "qunit", "react-scripts", "craco")
    },
    **{it: it for it in ("bun test", "deno test", "borp", "karma", "cypress")},
    "ng test": "karma",
    "playwright test": "playwright",
    "@playwright/test": "playwright",
    "wtr": "web-test-runner",
    "web-test-runner": "web-test-runner",
    "@web/test-runner": "web-test-runner",
}
IN_A_BROWSER = ("karma", "cypress", "playwright", "web-test-runner")
NAME_FILTERS = ("-t", "--testNamePattern", "-g", "--grep", "-f", "--fgrep", "--test-name-pattern")

_MANAGERS = ("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=([^$]*)", re.DOTALL)
# We choose the report, and never watch, measure coverage or write snapshots.
_OURS = re.compile(
    r"-[uRO]|--(no-)?(watch.*|coverage.*|collectCoverage.*|reporters?|reporter-options?|outputFile.*"
    r"|ui|run|ci|update(Snapshot)?|bail|parallel|forceExit|detectOpenHandles|passWithNoTests|json"
    r"|runInBand|test|test-reporter.*|test-coverage.*|experimental-test-coverage|.*test-isolation"
    r"|test-update-snapshots|changed|onlyChanged|typecheck.*|exit|cache|watchman)"
)
_OURS_IN = {"jest": ("-i", "-b", "-o", "-w", "--maxWorkers"), "mocha": ("-w", "-b", "-p")}
_TAKES_A_PATH = re.compile(
    r"-[cr]|--(config|root|rootDir|dir|project|projects|workspace|require|file|import|exclude|ignore"
    r"|(experimental-)?loader|env-file.*|setupFiles.*|roots|.*Pattern|.*Patterns|testMatch|.*grep)"
)


def suite_in(
    scripts: Mapping[str, str], folder: str, exists: Callable[[str], bool]
) -> Suite | None:
    """The first runner that `test` comes to, or else one of the scripts named after it."""
    names = sorted((it for it in scripts if it.startswith("test")), key=_unlikeliness)
    commands = (words for name in names for words in _commands(scripts, name, set()))
    suites = [suite for words in commands if (suite := _suite_of(words, folder, exists))]
    return next(
        (it for it in suites if it.runner in (*RUNNERS, NODE_TEST)), next(iter(suites), None)
    )


def split(
    words: Sequence[str], runner: str, exists: Callable[[str], bool]
) -> tuple[list[str], list[str]]:
    """The options that we keep, each as one word where it can be, and the paths."""
    options: list[list[str]] = []
    paths, is_open = [], False
    for word in words:
        if word.startswith("-"):
            options.append([word])
            is_open = "=" not in word and word != "--"
            continue
        names_files = "*" in word or exists(word)
        takes_it = is_open and (
            options[-1][0] in NAME_FILTERS or _TAKES_A_PATH.fullmatch(options[-1][0])
        )
        if takes_it or (is_open and not names_files):
            options[-1].append(word)
        else:
            paths.append(word)
        is_open = False
    kept = []
    for option in options:
        name = option[0].partition("=")[0]
        if not (name == "--" or _OURS.fullmatch(name) or name in _OURS_IN.get(runner, ())):
            kept += ["=".join(option)] if name.startswith("--") else option
    return kept, paths


def without_name_filter(options: Sequence[str]) -> list[str]:
    pairs = zip(["", *options], options, strict=False)
    return [
        it
        for before, it in pairs
        if before not in NAME_FILTERS and it.partition("=")[0] not in NAME_FILTERS
    ]


def _unlikeliness(name: str) -> tuple[bool, bool, bool]:
    return name != "test", "unit" not in name, bool(re.search("e2e|browser|watch|types", name))


def _commands(scripts: Mapping[str, str], name: str, seen: set[str]) -> Iterator[list[str]]:
    seen.add(name)
    lexer = shlex.shlex(scripts[name], posix=True, punctuation_chars="&|;()<>")
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip("&|;()<>"):
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:  # an open quote
        return
    for words in commands:
        start = next((at for at, it in enumerate(words) if it in _MANAGERS), len(words))
        called = [it for it in words[start + 1 :] if it in scripts and it not in seen]
        more = words[words.index("--") + 1 :] if "--" in words else []
        for other in called:
            variables = [it for it in words[:start] if _ASSIGNMENT.fullmatch(it)]
            yield from ([*variables, *it, *more] for it in _commands(scripts, other, seen))
        yield words


def _suite_of(words: Sequence[str], folder: str, exists: Callable[[str], bool]) -> Suite | None:
    programs = [posixpath.basename(it).lstrip("_").partition(".")[0] for it in words]
    for at, program in enumerate(programs):
        if words[at].startswith("-") or programs[0] in ("echo", "eslint", "rm", "rimraf"):
            continue
        variables = tuple((it[1], it[2]) for it in map(_ASSIGNMENT.fullmatch, words[:at]) if it)
        rest = words[at + 1 :]
        if program in ("node", "tsx") and "--test" in rest:
            options, paths = split(rest, NODE_TEST, exists)
            loader = ["--import=tsx"] * (program == "tsx")
            return Suite(folder, NODE_TEST, variables, (), (*loader, *options), tuple(paths))
        if program in RUNNERS and (words[at].lstrip("_") == program or "node_modules" in words[at]):
            node = words[programs.index("node") + 1 : at] if "node" in programs[:at] else ()
            is_verb = program == "vitest" and rest[:1] in (["run"], ["watch"], ["dev"])
            options, paths = split(rest[is_verb:], program, exists)
            return Suite(folder, program, variables, tuple(node), tuple(options), tuple(paths))
        if other := UNSUPPORTED.get(words[at]) or UNSUPPORTED.get(" ".join(words[at : at + 2])):
            return Suite(folder, other)
    return None
