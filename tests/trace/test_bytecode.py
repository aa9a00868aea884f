"""Probed code against the original, whose lines a trace function reports."""

import random
import subprocess
import textwrap

import pytest

from support import ROOT
from support.tracing import holds, suite_python

pytestmark = pytest.mark.skipif(
    holds("sys.version_info >= (3, 12)"), reason="sys.monitoring needs no probes"
)

CASES = """
import asyncio, contextlib

def numbers(n):
    try:
        for i in range(n): yield i
        yield from (
            1 // i
            for i in range(n, -1, -1)
        )
    except KeyError:
        yield "thrown"
    finally:
        n = None

def case_generators(n):
    it = numbers(n)
    return next(it), next(it), it.throw(KeyError), list(it)

def case_coroutines(n):
    async def ticks():
        for i in range(n + 1):
            yield await asyncio.sleep(
                0, i
            )
    async def main():
        async with contextlib.AsyncExitStack():
            return [
                6 // (i - 2)
                async for i in ticks()
            ]
    running = main()
    try:
        while True:
            running.throw(KeyError) if running.send(None) is None and n == 1 else None
    except StopIteration as stop:
        return stop.value

def case_expressions(n):
    "A docstring."
    return case_expressions.__doc__, dict(
        a=n and
        n > 1 or
        -1,
        b="a,b"
        .split(
            sep=",",
        )
        [n],
    ), (lambda: n)() if 0 < n < 2 \\
        else None
"""
SIMPLE = (
    "total += 1",
    "total += 6 // (n - {0})",
    "total += sum(i for i in range(n)\n  if i != {0})",
    "total = (total + 1 if n == {0}\n  else total + 2)",
    "if n == {0}: return total",
    "pass",
    "\n" * 300 + "total += 1000",  # a step in lines too large for one entry of the table
    "total += " + " + ".join(["n"] * 150),  # and a line too long for one
)
COMPOUND = (
    "if n > {0}:\n{1}\nelse:\n{2}",
    "for _ in range(n):\n{1}\n    if n == {0}:\n        break\n    continue\nelse:\n{2}",
    "while total < {0}:\n    total += 1\n{1}",
    "try:\n{1}\nexcept ZeroDivisionError as error:\n{2}",
    "try:\n{1}\nfinally:\n{2}",
    "with contextlib.suppress(ZeroDivisionError):\n{1}",
)


def block(rng, depth):
    statements = []
    for _ in range(rng.randint(1, 3)):
        if depth and rng.random() < 0.7:
            inner = block(rng, depth - 1), block(rng, depth - 1)
            statements.append(rng.choice(COMPOUND).format(rng.randrange(4), *inner))
        else:
            statements.append(rng.choice(SIMPLE).format(rng.randrange(4)))
    return textwrap.indent("\n".join(statements), "    ")


@pytest.fixture
def program(tmp_path):
    rng = random.Random(1)
    bodies = [block(rng, 3) for _ in range(25)]
    bodies.append("".join(f"    if n < {it}:\n        total += {it}\n" for it in range(400)))
    cases = (
        f"def case_{index}(n):\n    total = 0\n{body}\n    return total\n"
        for index, body in enumerate(bodies)
    )
    (path := tmp_path / "program.py").write_text(CASES + "".join(cases))
    return path


def checked(*arguments):
    script, guest = ROOT / "tests/support/probe_check.py", ROOT / "pytest_skillforge/guest"
    command = [suite_python, "-I", script, guest, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout)


def test_results_tracebacks_and_lines_stay_the_same(program):
    assert checked("run", program) == 29


@pytest.mark.slow
def test_without_its_probes_code_reads_as_before(program):
    assert checked("read", program, "argparse", "asyncio.tasks", "contextlib") > 250
