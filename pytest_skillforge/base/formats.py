"""Everything that is stored in `.skillforge/`. The table in docs/formats.md is made from this."""

from typing import Literal, NamedTuple


class StoredFormat(NamedTuple):
    version: int
    # Committed and paid data is migrated, never dropped. A cache costs only time.
    kind: Literal["committed", "paid", "cache"]
    content: str


FORMATS = {
    "skills/PATH.toml": StoredFormat(2, "committed", "the skills of one source file"),
    "skills/.written/PATH.txt": StoredFormat(
        2, "committed", "the skills written for that file, which shows what a person deleted"
    ),
    "provenance/": StoredFormat(1, "paid", "a skill's commit, symptom words and file"),
    "replies/": StoredFormat(1, "paid", "a model's reply, its tokens and cost; never the prompt"),
    "timeouts/": StoredFormat(1, "paid", "the most that a lost reply may be charged for"),
    "plans/": StoredFormat(1, "paid", "the features chosen for one model"),
    "practice/": StoredFormat(1, "paid", "a feature's units, and its result at each context level"),
    "issues/": StoredFormat(2, "paid", "a practice issue, and whether it was rejected"),
    "journals/": StoredFormat(1, "paid", "a repair under way"),
    "trajectories/": StoredFormat(1, "paid", "a finished repair"),
    "distilled/": StoredFormat(1, "paid", "an issue whose skills were saved"),
    "learned/": StoredFormat(1, "paid", "a learned skill, so that it can return to `skills/`"),
    "waiting-skills/": StoredFormat(1, "paid", "skills that wait for a skill file to be fixed"),
    "evaluations/": StoredFormat(1, "paid", "a result of `eval`"),
    "checks/": StoredFormat(1, "paid", "under `eval/`: the tests that grade a task"),
    "statements/": StoredFormat(1, "paid", "under `eval/`: a task's problem statement"),
    "finished/": StoredFormat(1, "paid", "under `eval/`: practice that ran to its end"),
    "held-out/": StoredFormat(1, "paid", "under `eval/`: whether an issue is kept as a task"),
    "trace.sqlite": StoredFormat(1, "cache", "each test's lines, outcomes and history"),
    "mentions/": StoredFormat(2, "cache", "the names that each statement of a file uses"),
    "check/": StoredFormat(1, "cache", "what `check` last collected and saw fail; its bytecode"),
    "selections/": StoredFormat(1, "cache", "the tests that some runner arguments selected"),
    "baseline/": StoredFormat(1, "cache", "which tests are stable in the sandbox"),
    "probes/": StoredFormat(1, "cache", "what one function's probes showed"),
    "probes/finished/": StoredFormat(1, "cache", "that nothing is left to probe"),
    "setbacks/": StoredFormat(1, "cache", "why a past fix gave no practice issue"),
    "twins/": StoredFormat(1, "cache", "each file's fingerprints, and which functions are alike"),
    "funnel/": StoredFormat(1, "cache", "the latest funnel of each stage"),
    "index/": StoredFormat(3, "cache", "the search index, rebuilt when outdated or damaged"),
    "map/": StoredFormat(3, "cache", "the code map: each definition, its words and how to test it"),
    "parsed/": StoredFormat(1, "cache", "what command hooks worked out about a source file"),
    "hook.log": StoredFormat(1, "cache", "what the hook showed or withheld, a JSON object a line"),
    "conversations/": StoredFormat(1, "cache", "what a command hook showed in one conversation"),
}
