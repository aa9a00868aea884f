"""How many of a repository's past fixes can be undone on today's code, beside `git apply -R`.

    python benchmarks/replay.py path/to/clone [path/to/another] [--fixes 300]

It runs no tests and writes nothing. As a check of the merge, each fix is also undone on its own
commit, where the functions that it changed must come out as they were before.
"""

import argparse
import itertools
from collections import Counter
from pathlib import Path

from pytest_skillforge.repo import Checkout, Overlay, Tree, apply_patch, commit_of, make_patch
from pytest_skillforge.stages.replay.fixes import FixCommit, candidates_before
from pytest_skillforge.stages.replay.undo import NotUndone, Undoer
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.syntax import SourceFile

COLUMNS = ("Fixes", "`git apply -R`", "Merged", "Merged on its own commit", "Wrongly")


class NoFiles:
    paths = ()

    def read(self, path: str) -> None:
        return None


def applies_in_reverse(tree: Tree, fix: FixCommit) -> bool:
    after = {new.path: new.content for _, new in fix.versions}
    reverse = make_patch(after.get, {old.path: old.content for old, _ in fix.versions})
    return bool(apply_patch(tree.read, reverse))


def restores_the_parent(fix: FixCommit) -> bool | None:
    after = {new.path: new.content for _, new in fix.versions}
    try:
        undoing = Undoer(Overlay(NoFiles(), after), fix.sources).undo(fix)
    except NotUndone:
        return None
    return all(
        SourceFile(old.path, undoing.changes[old.path]).fingerprint(it.name)
        == old.fingerprint(it.name)
        for old, _ in fix.versions
        for it in undoing.entities
        if it in old.functions
    )


def count(root: Path, most: int) -> Counter[str]:
    tree, counts = Checkout(root), Counter[str]()
    roles = FileRoles(tree)
    undoer = Undoer(tree, list(filter(roles.is_source, tree.paths)))
    fixes = filter(FixCommit.is_a_fix, candidates_before(root, commit_of(root, "HEAD"), roles))
    for fix in itertools.islice(fixes, most):
        try:
            merged = bool(undoer.undo(fix))
        except NotUndone:
            merged = False
        restored = restores_the_parent(fix)
        facts = True, applies_in_reverse(tree, fix), merged, restored is not None, restored is False
        counts.update(itertools.compress(COLUMNS, facts))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clones", type=Path, nargs="+")
    parser.add_argument("--fixes", type=int, default=300, help="the newest so many")
    options = parser.parse_args()
    print(f"| Repository | {' | '.join(COLUMNS)} |\n|---|{'--:|' * len(COLUMNS)}")
    for root in options.clones:
        counts = count(root.resolve(), options.fixes)
        print(f"| {root.name} | {' | '.join(str(counts[it]) for it in COLUMNS)} |", flush=True)


if __name__ == "__main__":
    main()
