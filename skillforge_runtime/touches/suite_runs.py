"""Which shell commands run tests."""

import re

# Repeats are bounded, since the hook reads whatever an agent wrote.
_START = r"(^|[;&|(]|\s-m|\brun|\benv|\btimeout\s+\S{1,20})[ \t]*+"
_COMMAND = _START + r"(\w{1,60}+=\S{0,200}+\s+){0,9}([^\s;&|(]{0,200}/)?(%s)(?=$|[\s;&|)])"
_CHECK = r"skillforge-synth\s+check"
_RUNNERS = (
    r"pytest|py\.test|unittest|tox|nox|(make|django|django-admin)\s+test"
    r"|(python[\d.]*\s+(\S{0,200}/)?)?(manage\.py\s+test|runtests\.py)"
    r"|go\s+test|(npm|pnpm|yarn)\s+(run\s+)?test|node\s+(\S{1,200}+\s+){0,9}?--test"
    r"|((npx|pnpm|yarn)\s+(exec\s+)?)?(vitest|jest|mocha)"
)


def count_test_runs(command: str) -> int:
    return len(re.findall(_COMMAND % f"{_RUNNERS}|{_CHECK}", command, re.MULTILINE))


def count_checks(command: str) -> int:
    return len(re.findall(_COMMAND % _CHECK, command, re.MULTILINE))
