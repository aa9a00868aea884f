"""How importing and editing grow with the library: each at one size, and at ten times that.

    python benchmarks/library.py

The peer of each figure is the same work at a tenth of the size. Linear is 10x, and flat is 1x.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pytest_skillforge.base import Funnel, Store
from pytest_skillforge.library.curation import curate, rewrite
from pytest_skillforge.library.exchange.research_format import read_items
from pytest_skillforge.library.exchange.research_import import import_items
from pytest_skillforge.library.library import SkillLibrary

SKILLS = 300
REPEATS = 15
FUNCTION = """\
def price_{n}(order, rate_{n}):
    if order.kind == "kind {n}":
        return order.total_{n} * rate_{n}
    return lookup(order, {n})
"""
ITEM = (
    '{{"kind": "keypoints", "items": [{{"api_path": "{path}::price_{n}", '
    '"experience_or_reflection": "Lesson {n}.", "issue": "Issue {n}"}}]}}\n'
)


def seconds(work: Callable[[], object]) -> float:
    """Processor time, which other work on the machine disturbs least."""
    start = time.process_time()
    work()
    return time.process_time() - start


def library_at(root: Path) -> SkillLibrary:
    """A new one each time, as each command has."""
    return SkillLibrary(Store.of(root), root)


def time_import(root: Path, skills: int, in_a_file: int) -> float:
    lines = []
    for first in range(0, skills, in_a_file):
        path, numbers = f"prices_{first}.py", range(first, first + in_a_file)
        (root / path).write_text("".join(FUNCTION.format(n=n) for n in numbers))
        lines += [ITEM.format(path=path, n=n) for n in numbers]
    items, _ = read_items("items.jsonl", "".join(lines))
    spent = seconds(lambda: import_items(items, "student", library_at(root), Funnel()))
    assert len(library_at(root).skills()) == skills
    return spent


def measure(skills: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as many:
        root = Path(many)
        times = {
            "import, all in one file": time_import(Path(one), skills, skills),
            "import, ten in each file": time_import(root, skills, 10),
        }
        first, second, *_ = library_at(root).skills()
        edits: dict[str, Callable[[int], object]] = {
            "edit": lambda n: rewrite(library_at(root), first.id, f"Edit {n}."),
            "pin": lambda n: curate(library_at(root), [("unpin" if n % 2 else "pin", first.id)]),
            "save one": lambda n: library_at(root).save([second._replace(text=f"Save {n}.")]),
            "edit by the start of an id": lambda n: rewrite(library_at(root), first.id[:8], f"{n}"),
        }
        for name, edit in edits.items():
            times[name] = statistics.median(seconds(partial(edit, n)) for n in range(REPEATS))
        return times


def main() -> None:
    small, large = measure(SKILLS), measure(10 * SKILLS)
    print(f"{'':<28}{SKILLS:>7,} skills{10 * SKILLS:>7,} skills")
    for name, before in small.items():
        after = large[name]
        print(f"{name:<28}{before * 1000:>11.1f} ms{after * 1000:>11.1f} ms{after / before:>7.1f}x")


if __name__ == "__main__":
    main()
