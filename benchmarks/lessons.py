"""What the practice in a store yielded, and what each kept lesson cost. It asks no model.

    python benchmarks/lessons.py path/to/repository ...

To compare the methods, practise with `--no-replay` in one copy and `--no-rewrite` in another.
"""

import argparse
from collections import Counter
from pathlib import Path
from statistics import median

from pytest_skillforge.base.store import Store
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.models.spending import REPLIES, StoredReply
from pytest_skillforge.stages.issues.records import ISSUES
from pytest_skillforge.stages.repair.records import TRAJECTORIES
from pytest_skillforge.stages.synth.records import PRACTICES


def sent_again(replies: list[StoredReply]) -> int:
    """The input of repairs that an earlier turn had sent already, which providers can cache."""
    turns = {(it.job, it.turn): it.reply.usage for it in replies if it.stage == "repair"}
    return sum(
        usage.input_tokens for (job, turn), usage in turns.items() if (job, turn + 1) in turns
    )


def figures(root: Path) -> dict[str, object]:
    store = Store.of(root)
    replies = list(store.records(REPLIES).all())
    repairs = list(store.records(TRAJECTORIES).all())
    skills = [it for it in SkillLibrary(store, root).skills() if it.practised]
    lessons = [it for it in skills if it.kind == "local"]
    tokens: Counter[str] = Counter()
    for reply in replies:
        tokens[reply.stage] += reply.reply.usage.tokens
    lengths = {
        kind: median([len(it.text) for it in skills if it.kind == kind] or [0])
        for kind in ("local", "global")
    }
    kept = max(len(skills), 1)
    return {
        "features": len(list(store.records(PRACTICES).all())),
        "issues": sum(len(it.for_each_model()) for it in store.records(ISSUES).all()),
        "repairs resolved": f"{sum(it.resolved for it in repairs)} of {len(repairs)}",
        "kept lessons": f"{len(lessons)} local, {len(skills) - len(lessons)} global",
        "verified": f"{sum(it.verified for it in lessons)} of {len(lessons)}",
        "functions told": len({at for it in lessons for at in (it.entity, *it.members)}),
        "median characters": lengths,
        "tokens": f"{tokens.total():,} {dict(tokens)}",
        "for each lesson": f"{tokens.total() // kept:,}",
        "  not sent before": f"{(tokens.total() - sent_again(replies)) // kept:,}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    for root in parser.parse_args().repositories:
        print(root)
        for name, value in figures(root.resolve()).items():
            print(f"  {name:<20}{value}")


if __name__ == "__main__":
    main()
