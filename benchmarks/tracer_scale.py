"""Time, memory and store size for a generated suite, and for one a tenth of its size."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pytest_skillforge.base.store import Store
from pytest_skillforge.settings import Settings
from pytest_skillforge.trace.stage import stored_trace
from skillforge_runtime.base.ids import EntityId

TESTS_PER_FILE = 25
FUNCTION = """
def step_{n}(value):
    if value % 2:
        value += {n}
    return shared.clamp(value)
"""
TEST = """
def test_{n}():
    assert part_{file}.step_{n}({n}) >= 0
    assert part_{other}.step_{n}({file}) >= 0
"""


def generate(root: Path, files: int) -> None:
    """Each test runs its own file, a neighbour and a helper that all of them share."""
    (root / "big").mkdir()
    (root / "tests").mkdir()
    (root / "pyproject.toml").write_text("[tool.pytest.ini_options]\naddopts = '--assert=plain'\n")
    (root / "big/__init__.py").write_text("")
    (root / "big/shared.py").write_text("def clamp(value):\n    return max(value, 0)\n")
    for file in range(files):
        other, numbers = (file * 7 + 1) % files, range(TESTS_PER_FILE)
        functions = "".join(FUNCTION.format(n=n) for n in numbers)
        tests = "".join(TEST.format(n=n, file=file, other=other) for n in numbers)
        (root / f"big/part_{file}.py").write_text(f"from big import shared  # {file}\n{functions}")
        imports = f"from big import part_{file}, part_{other}\n"
        (root / f"tests/test_{file}.py").write_text(imports + tests)
    subprocess.run([sys.executable, "-m", "compileall", "-q", root], check=True)


def run_pytest(python: str, root: Path, *flags: str) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    command = [python, "-m", "pytest", "-q", "-p", "pytest_skillforge.plugin", *flags]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    process = subprocess.Popen(command, cwd=root, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"pytest failed with status {status}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(python: str, files: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        generate(root, files)
        plain, traced = run_pytest(python, root), run_pytest(python, root, "--skillforge-trace")
        started = time.process_time()
        trace = stored_trace(root, Settings(), Store.of(root))
        assert trace.tests_reaching(EntityId("big/part_1.py::step_1"))
        first = time.process_time()
        assert trace.tests_reaching(EntityId("big/part_2.py::step_2"))
        second = time.process_time()
        assert len(trace.passing) == files * TESTS_PER_FILE
        return {
            "plain pytest, CPU s": plain[0],
            "traced, CPU s": traced[0],
            "plain pytest, peak MB": plain[1],
            "traced, peak MB": traced[1],
            "store, MB": (root / ".skillforge/trace.sqlite").stat().st_size / 2**20,
            "open the store and find an entity's tests, s": first - started,
            "the next entity, ms": (second - first) * 1000,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="Needs pytest-skillforge.")
    parser.add_argument("--files", type=int, default=2000)
    options = parser.parse_args()
    sizes = (options.files // 10, options.files)
    small, large = (measure(options.python, files) for files in sizes)
    titles = (f"{files * TESTS_PER_FILE:,} tests, {files:,} files" for files in sizes)
    print(f"| | {' | '.join(titles)} | growth |\n|---|--:|--:|--:|")
    for name in small:
        print(
            f"| {name} | {small[name]:.2f} | {large[name]:.2f} | {large[name] / small[name]:.1f}x |"
        )


if __name__ == "__main__":
    main()
