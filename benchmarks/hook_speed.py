"""How fast skills arrive, each figure beside its peer in the same run.

    python benchmarks/hook_speed.py [--skills 1000 10000]
    python benchmarks/hook_speed.py --code PATH --issues ISSUES.jsonl --project django

The repository is a copy of this interpreter's standard library. Each function gets a global and a
local skill, with its real fingerprint. With `--code`, it is a copy of that folder with no skills,
and the tasks are the project's issues, in the format that retrieval.py reads.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from rank_bm25 import BM25Okapi

from pytest_skillforge.base.store import Store
from pytest_skillforge.library.library import SkillLibrary
from skillforge_runtime import SkillHook
from skillforge_runtime.codemap.code_map import CodeMap
from skillforge_runtime.search.index import refresh_index
from skillforge_runtime.search.words import words_of
from skillforge_runtime.skills.skill import Skill
from skillforge_runtime.syntax.fingerprint import fingerprint_of
from skillforge_runtime.syntax.python.parsing import entities_in

ISSUE = """\
Parsing an address header with a quoted display name drops the comment

When a message has a To header whose display name is a quoted string followed by a comment, the
parser returns an address list without the comment, and folding the header again produces an
encoded word in the wrong place. This used to work with the compat32 policy.

    message = email.message_from_string(text, policy=email.policy.default)
    print(message["To"].addresses[0].display_name)

Traceback (most recent call last):
  File "email/_header_value_parser.py", in get_address_list
email.errors.HeaderParseError: expected address but found a quoted string

I expected the mailbox to keep its local part, domain and comment, and no defect to be recorded.
"""
UNRELATED = "Write a haiku about the autumn moon"
READ = "sed -n 300,340p email/_parseaddr.py"
WITHOUT_SKILLS = "unpractised.py"
LEFT_OUT = {"site-packages", "test", "tests", "idle_test", "lib2to3"}


def skills_of_the_standard_library(root: Path) -> Iterator[Skill]:
    library = Path(sysconfig.get_path("stdlib"))
    files = [file.relative_to(library) for file in library.rglob("*.py")]
    files = [file for file in files if LEFT_OUT.isdisjoint(file.parts)]
    for file in sorted(files, key=lambda file: (file.parts[0] != "email", file)):
        source = (library / file).read_bytes()
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_bytes(source)
        lines = source.decode(errors="replace").split("\n")
        entities = entities_in(file.as_posix(), source) or ()
        for entity in {it.id: it for it in entities if it.kind == "function"}.values():
            code = " ".join(" ".join(lines[entity.first - 1 : entity.last]).split())
            for kind in ("global", "local"):
                yield Skill(
                    id=os.urandom(6).hex(),
                    kind=kind,
                    entity=entity.id,
                    text=code[:400],
                    origin="measured",
                    fingerprint=fingerprint_of(entity.id, source) or "",
                )


def medians(calls: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """In milliseconds. Interleaved, so that a busy moment weighs on all alike."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds + 1):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            samples[name].append((time.perf_counter() - start) * 1000)
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def process(
    root: Path, event: dict[str, object], *, replies: bool, first: bool = False
) -> Callable[[], None]:
    """`first`: as if no earlier process had parsed the source files."""
    command = [Path(sys.executable).with_name("skillforge-hook"), "claude-code"]

    def run() -> None:
        if first:
            shutil.rmtree(root / ".skillforge/parsed", ignore_errors=True)
        payload = event | {"session_id": os.urandom(8).hex(), "cwd": str(root)}
        result = subprocess.run(command, input=json.dumps(payload).encode(), capture_output=True)
        assert (bool(result.stdout), result.stderr) == (replies, b""), (event, result)

    return run


def prompt(text: str) -> dict[str, object]:
    return {"hook_event_name": "UserPromptSubmit", "prompt": text}


def shell(command: str) -> dict[str, object]:
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": {}}
    return {"hook_event_name": "PostToolUse", **call}


def measure(root: Path, count: int, rounds: int) -> dict[str, str]:
    skills = list(islice(skills_of_the_standard_library(root), count))
    assert len(skills) == count, f"the standard library gives only {len(skills)} skills"
    (root / WITHOUT_SKILLS).write_text("def unpractised():\n    pass\n")
    store = Store.of(root)
    SkillLibrary(store, root).save(skills)
    shutil.rmtree(store.folder / "index", ignore_errors=True)
    start = time.perf_counter()
    refresh_index(store.folder)
    rebuild = time.perf_counter() - start

    CodeMap(str(root), str(store.folder)).update()
    hook = SkillHook(root)
    peer = BM25Okapi([words_of(skill.text) for skill in skills])
    huge = "collected 1 item\n" * 3_000_000

    def afresh(call: Callable[[], str]) -> Callable[[], None]:
        def run() -> None:
            hook.reset()
            assert call()

        return run

    # One after another: a call that follows rank-bm25 would find the processor's caches cold.
    warm = {
        name: medians({name: call}, times)[name]
        for name, call, times in (
            ("peer", lambda: peer.get_top_n(words_of(ISSUE), skills, 5), 5),
            ("task", afresh(lambda: hook.on_task(ISSUE)), 200),
            ("command", afresh(lambda: hook.on_command(READ, "")), 200),
            ("huge", afresh(lambda: hook.on_command(READ, huge)), 5),
        )
    }
    processes = {
        "a prompt with skills, first sight of their files": process(
            root, prompt(ISSUE), replies=True, first=True
        ),
        "a prompt with skills": process(root, prompt(ISSUE), replies=True),
        "a read with skills, first sight of the file": process(
            root, shell(READ), replies=True, first=True
        ),
        "a read with skills": process(root, shell(READ), replies=True),
        "a prompt with none": process(root, prompt(UNRELATED), replies=False),
        "a read with none": process(root, shell(f"cat {WITHOUT_SKILLS}"), replies=False),
        "`git status`": process(root, shell("git status"), replies=False),
    }
    bare = [sys.executable, "-c", "pass"]
    cold = medians({"bare": lambda: subprocess.run(bare, capture_output=True), **processes}, rounds)
    start_up = cold.pop("bare")
    return {
        "rank-bm25, top 5": f"{warm['peer']:.0f} ms",
        "warm `on_task`": f"{warm['task']:.2f} ms, {warm['peer'] / warm['task']:.0f}x faster",
        "`python -c pass`": f"{start_up:.1f} ms",
        "warm `on_command`": f"{warm['command']:.2f} ms, {warm['command'] / start_up:.3f}x",
        "the same with 50 MB of output": f"{warm['huge']:.2f} ms",
        **{f"process: {name}": f"{ms:.1f} ms, {ms / start_up:.2f}x" for name, ms in cold.items()},
        "rebuilding the index": f"{rebuild:.1f} s",
    }


def measure_pointers(root: Path, tasks: list[str], rounds: int) -> None:
    code_map = CodeMap(str(root), str(root / ".skillforge"))
    file = max(root.rglob("*.py"), key=lambda it: it.stat().st_size)

    def after_an_edit() -> None:
        file.write_bytes(file.read_bytes() + b"\n")
        code_map.update()

    start = time.perf_counter()
    code_map.update()
    print(f"Building the map: {time.perf_counter() - start:.1f} s")
    print(f"After an edit to the largest file: {medians({'': after_an_edit}, 3)[''] / 1000:.2f} s")
    hook_map = CodeMap(str(root), str(root / ".skillforge"), wait=0)
    tasks = sorted((it for it in tasks if hook_map.pointers(it, 5)), key=len)
    bare = [sys.executable, "-c", "pass"]
    calls = {
        "bare": lambda: subprocess.run(bare, capture_output=True),
        "the median issue": process(root, prompt(tasks[len(tasks) // 2]), replies=True),
        "the 90th percentile": process(root, prompt(tasks[len(tasks) * 9 // 10]), replies=True),
        "the longest": process(root, prompt(tasks[-1]), replies=True),
        "an unrelated prompt": process(root, prompt(UNRELATED), replies=False),
        "`git status`": process(root, shell("git status"), replies=False),
    }
    times = medians(calls, rounds)
    for name, ms in times.items():
        print(f"{name}: {ms:.1f} ms, {ms / times['bare']:.2f}x")

    def seconds(name: str) -> float:
        start = time.perf_counter()
        calls[name]()
        return time.perf_counter() - start

    ratios = []
    for _ in range(11):
        os.utime(root / ".skillforge/map/manifest.json", (0, 0))
        ratios.append(1 / seconds("bare") * seconds("the median issue"))
        time.sleep(1.5)  # for the update to end
    print(f"the median issue, starting an update: {statistics.median(ratios):.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--rounds", type=int, default=25, help="starts of each process")
    parser.add_argument("--code", type=Path)
    parser.add_argument("--issues", type=Path)
    parser.add_argument("--project", default="django")
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if arguments.code:
        if not arguments.issues:
            parser.error("--code needs --issues")
        rows = map(json.loads, arguments.issues.read_bytes().splitlines())
        tasks = [it["problem_statement"] for it in rows if it["repo"].endswith(arguments.project)]
        with tempfile.TemporaryDirectory() as folder:
            root = shutil.copytree(arguments.code, Path(folder).resolve() / "code")
            measure_pointers(root, tasks, arguments.rounds)
        return
    columns = []
    for count in arguments.skills:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(Path(folder), count, arguments.rounds))
    print("| Median |", " | ".join(f"{count:,} skills" for count in arguments.skills), "|")
    print("|---|" + "--:|" * len(columns))
    for row in columns[0]:
        print(f"| {row} |", " | ".join(column[row] for column in columns), "|")


if __name__ == "__main__":
    main()
