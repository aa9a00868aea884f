"""How often a task's reply points at what a real issue's fix touched, and when it stays silent.

    python benchmarks/retrieval.py ISSUES.jsonl django=PATH sympy=PATH ledger=fixtures/ledger

Each line of the file has `repo`, `problem_statement` and `fixed` (path -> dotted names). A project
is the end of a `repo`, and its path is the folder that `fixed` paths start from. Nothing is written
there. With `--skills N`, N of its docstrings stand in for global skills.
"""

import argparse
import heapq
import json
import random
import re
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from rank_bm25 import BM25Okapi

from pytest_skillforge.base.store import Store
from pytest_skillforge.library.library import SkillLibrary
from skillforge_runtime import SkillHook
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.codemap.code_map import CodeMap
from skillforge_runtime.codemap.definitions import definitions_in
from skillforge_runtime.codemap.listing import own_files, sources_among
from skillforge_runtime.skills.skill import Skill

TOP = 5
HERE = Path(__file__).parent
Rates = dict[str, list[bool]]


class Issue(NamedTuple):
    project: str
    text: str
    fixed: set[str]


class PlainSearch:
    """The baseline: BM25 over the dotted name and the source of each function."""

    def __init__(self, functions: dict[str, str]) -> None:
        self._entities = list(functions)
        texts = [self._words(f"{EntityId(it).name} {text}") for it, text in functions.items()]
        self._ranking = BM25Okapi(texts)
        self._found_in: dict[str, list[int]] = {}  # scoring only these is many times faster
        for at, words in enumerate(texts):
            for word in set(words):
                self._found_in.setdefault(word, []).append(at)
        self._scores: dict[str, list[float]] = {}

    def top(self, text: str) -> set[str]:
        totals = [0.0] * len(self._entities)
        for word, count in Counter(self._words(text)).items():
            if found_in := self._found_in.get(word):
                if word not in self._scores:
                    self._scores[word] = self._ranking.get_batch_scores([word], found_in)
                for at, score in zip(found_in, self._scores[word], strict=True):
                    totals[at] += score * count
        best = heapq.nlargest(TOP, range(len(totals)), key=totals.__getitem__)
        return {self._entities[at] for at in best if totals[at]}

    @staticmethod
    def _words(text: str) -> list[str]:
        return [it.lower() for it in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)]


def read_issues(file: Path) -> list[Issue]:
    return [
        Issue(
            row["repo"].rpartition("/")[2],
            row["problem_statement"],
            {f"{path}::{name}" for path, names in row["fixed"].items() for name in names},
        )
        for row in map(json.loads, file.read_bytes().splitlines())
    ]


def functions_of(root: Path) -> dict[str, str]:
    return {
        f"{path}::{it.name}": it.text
        for path in sources_among(str(root), own_files(str(root)))
        for it in definitions_in(path, (root / path).read_bytes())
        if it.kind == "function"
    }


def stand_in_skills(functions: dict[str, str], count: int) -> list[Skill]:
    texts = [(it, text.split('"""')[1]) for it, text in functions.items() if '"""' in text]
    texts = [(it, " ".join(text.split())[:400]) for it, text in texts if text.strip()]
    chosen = random.Random(0).sample(texts, min(count, len(texts)))
    return [
        Skill(f"{n:012x}", "global", EntityId(it), text, "learned", "model")
        for n, (it, text) in enumerate(chosen)
    ]


def measure(project: str, root: Path, store: Path, issues: list[Issue], skills: int) -> Rates:
    functions = functions_of(root)
    if skills:
        SkillLibrary(Store(store), root).save(stand_in_skills(functions, skills))
    code_map, started = CodeMap(str(root), str(store)), time.perf_counter()
    code_map.update()
    print(f"{project}: {len(functions)} functions, mapped in {time.perf_counter() - started:.1f} s")
    code_map = CodeMap(str(root), str(store), wait=0)  # which does not read every file each time
    plain, rates = PlainSearch(functions), defaultdict(list)

    def told(text: str) -> set[str]:
        reply = SkillHook(root, "model", store=store).on_task(text)
        if reply and not skills:
            rates["replies under 600 characters"].append(len(reply) < 600)
        return set(re.findall(r"(?m)^- ([^\s,]+::[^\s,]+)", reply))

    for owner, text, fixed in issues:
        if owner != project:
            rates["silent: others' issues"].append(not told(text))
        elif fixed := fixed & functions.keys():
            ranked = {it.entity for it in code_map.pointers(text, TOP, "none")}
            rates["hit: plain BM25"].append(bool(fixed & plain.top(text)))
            rates["hit: ranking"].append(bool(fixed & ranked))
            rates["hit: the hook"].append(bool(fixed & told(text)))
            rates["hit: the hook, title alone"].append(bool(fixed & told(text.split("\n")[0])))
    chat = (HERE / "chat-prompts.txt").read_text("utf-8").splitlines()[1:]
    for at, text in enumerate(chat):
        half = "tuned on" if at < len(chat) // 2 else "kept back"
        rates[f"silent: chat, {half}"].append(not told(text))
    for row in (HERE / "short-tasks.tsv").read_text("utf-8").splitlines():
        owner, name, text = row.split("\t")
        if owner == project:
            rates["hit: short tasks"].append(name in {EntityId(it).name for it in told(text)})
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("issues", type=Path)
    parser.add_argument("projects", nargs="+", metavar="project=path")
    parser.add_argument("--skills", type=int, default=0, metavar="N")
    arguments = parser.parse_args()
    issues = read_issues(arguments.issues)
    columns: dict[str, Rates] = {}
    total: Rates = {}
    for project, _, folder in (it.partition("=") for it in arguments.projects):
        if not folder or not Path(folder).is_dir():
            parser.error(f"{project}: expected project=folder")
        with tempfile.TemporaryDirectory() as scratch:
            root, store = Path(folder).resolve(), Path(scratch).resolve() / "store"
            columns[project] = measure(project, root, store, issues, arguments.skills)
        for name, outcomes in columns[project].items():
            total.setdefault(name, []).extend(outcomes)
    columns["all"] = total
    print(" " * 28 + "".join(f"{it:>17}" for it in columns))
    for name in sorted(total):
        cells = [rates.get(name) for rates in columns.values()]
        shown = [f"{sum(it)}/{len(it)} {sum(it) / len(it):6.1%}" if it else "" for it in cells]
        print(f"{name:28}" + "".join(f"{it:>17}" for it in shown))


if __name__ == "__main__":
    main()
