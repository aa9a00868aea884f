"""What `refresh` costs after five functions change, as a share of the first run.

    python benchmarks/refresh.py path/to/sqlparse [--changes 5]

Give it a copy that you can spare, with its own `.venv`: functions are edited in place and put
back, and the store is deleted afterwards. Requests go to the tests' scripted server, so this
counts what is asked for and says nothing about any model.
"""

import argparse
import contextlib
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from measured import skillforge, suite_without_a_store

from pytest_skillforge.base.store import Store
from pytest_skillforge.languages.python.probes import PythonProbes
from pytest_skillforge.stages.measure.records import MEASUREMENTS
from pytest_skillforge.stages.synth.records import PRACTICES
from skillforge_runtime.base.ids import EntityId

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.forgetful import Forgetful
from support.model_server import model_server

EDITED = 5


@contextlib.contextmanager
def edited(suite: Path, entities: Sequence[EntityId]) -> Iterator[None]:
    """Each gains a statement, and its file a comment that moves every line."""
    originals: dict[Path, bytes] = {}
    try:
        for entity in entities:
            path = entity.path
            source = (suite / path).read_bytes()
            originals.setdefault(suite / path, source)
            place = PythonProbes(path, source).tripwire(entity, range(len(source)))
            assert place is not None
            changed = source[: place.start] + b"_edited = True; " + source[place.start :]
            (suite / path).write_bytes(b"# Edited.\n" + changed)
        yield
    finally:
        for file, source in originals.items():
            file.write_bytes(source)


def rows(suite: Path, changes: int, kept: Path) -> Iterator[str]:
    store = Store.of(suite)
    with model_server(Forgetful(suite)) as server:

        def cost_of(command: str) -> tuple[int, int]:
            server.requests.clear()
            run = skillforge(suite, command, "--model=scripted", f"--base-url={server.url}")
            return run.probes, len(server.requests)

        first = cost_of("run")
        yield f"| the first run | {first[0]} | {first[1]} |"
        shutil.copytree(store.folder, kept)
        probed = sorted(it.entity for it in store.records(MEASUREMENTS).all())
        practised = sorted(it.selection.entities[0] for it in store.records(PRACTICES).all())
        for label, pool, times in (
            (f"any {EDITED} tested functions, mean of {changes}", probed, changes),
            (f"{EDITED} of the {len(practised)} practised ones", practised, 1),
        ):
            costs = []
            for seed in range(times):
                with edited(suite, random.Random(seed).sample(pool, EDITED)):
                    costs.append(cost_of("refresh"))
                shutil.rmtree(store.folder)
                shutil.copytree(kept, store.folder)
            means = [sum(column) / times for column in zip(*costs, strict=True)]
            cells = (f"{it:.0f} ({it / whole:.1%})" for it, whole in zip(means, first, strict=True))
            yield f"| {label} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("suite", type=suite_without_a_store)
    parser.add_argument("--changes", type=int, default=5, help="how many seeded changes to try")
    options = parser.parse_args()
    print(f"| {options.suite.name} | Probes | Requests |\n|---|--:|--:|")
    try:
        with tempfile.TemporaryDirectory() as folder:
            for row in rows(options.suite, options.changes, Path(folder, "store")):
                print(row, flush=True)
    finally:
        shutil.rmtree(Store.of(options.suite).folder, ignore_errors=True)


if __name__ == "__main__":
    main()
