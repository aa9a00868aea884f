"""The built-in agent, with a scripted model and a real sandbox."""

import pytest

from pytest_skillforge.models.protocol import BudgetSpent, Reply, RequestFailed
from pytest_skillforge.repo.changed_entities import changed_entities
from pytest_skillforge.stages.repair.actions import Action, action_in
from pytest_skillforge.stages.repair.journal import JOURNALS
from pytest_skillforge.stages.repair.records import TRAJECTORIES
from support.model_server import (
    SUBMIT,
    Completion,
    context_overflow,
    conversation,
    cut_off,
    error,
    in_turn,
    shell,
)
from support.till import CENTS, FIX, LOOK, MONEY, hook_for

UNREPEATABLE = "od -An -N8 -tx8 /dev/urandom"


def last_answer(request):
    return request.messages[-1]["content"]


def test_a_repair_is_graded_aligned_and_stored(repair, store, lab):
    check = f"{FIX} && python -m pytest -q && echo SUBMIT"
    trajectory = repair(conversation(shell(LOOK, "Look first."), shell(check)))

    assert (trajectory.resolved, trajectory.ended) == (True, "submitted")
    looked, fixed = trajectory.steps
    assert (looked.thought, looked.read[0], looked.edited) == ("Look first.", CENTS, ())
    assert fixed.edited == trajectory.edited == (CENTS,)
    assert trajectory.changed_paths == ("till/money.py",)
    assert "-    return int(amount * 100)\n+    return round(amount * 100)\n" in trajectory.patch
    assert trajectory.usage.input_tokens == sum(len(it.text) // 4 for it in repair.requests)
    assert list(store.records(TRAJECTORIES).all()) == [trajectory]
    assert list(store.records(JOURNALS).all()) == []
    assert lab.snapshot.read("till/money.py") == MONEY
    assert (lab.snapshot.root / "till/money.py").read_bytes() == MONEY


def test_the_example_searches_the_source_alone(repair):
    repair(conversation())
    assert "--include=*.py till | head" in repair.requests[0].text


def test_the_agent_is_told_how_the_user_runs_the_suite(repair, lab):
    repair(conversation(), pytest_args=(f"{lab.snapshot.root}/tests", "-m", "not slow"))
    assert "`python -m pytest -q tests -m 'not slow'`" in repair.requests[0].text


def test_a_failure_is_kept_and_only_another_job_tries_again(repair):
    failed = repair(conversation())
    assert (failed.resolved, failed.why_unresolved) == (False, "no source file was changed")

    assert repair(conversation()) == failed
    assert repair.requests == []
    assert repair(conversation(), job="second").id != failed.id
    assert len(repair.requests) == 1


def test_reads_are_placed_in_the_file_as_the_agent_has_left_it(repair):
    pad = "{ yes '' | head -5; cat till/money.py; } > x; mv x till/money.py"
    by_full_path = "echo $PWD/till/money.py"

    def answer(request):
        if request.turn == 2:
            return shell(f"sed -n 6,7p {last_answer(request)}")
        return conversation(shell(pad), shell(by_full_path))(request)

    assert repair(answer).steps[2].read[0] == CENTS


def test_a_failed_check_or_a_printed_word_does_not_submit(repair):
    replies = shell("echo SUBMIT > word; false && echo SUBMIT"), shell("cat word"), shell("rm word")
    trajectory = repair(conversation(*replies))
    assert (len(trajectory.steps), trajectory.changed_paths) == (4, ())
    assert last_answer(repair.requests[1]) == "(no output)\n[exit code 1]"


def test_unusable_replies_get_distinct_feedback_and_end_the_attempt(repair):
    trajectory = repair(conversation(cut_off(shell(FIX)), "", shell("true"), *["Hm."] * 3))

    assert (trajectory.ended, trajectory.changed_paths) == ("unusable replies", ())
    cut, empty, _, malformed, _ = map(last_answer, repair.requests[1:])
    assert ("cut off" in cut, "empty" in empty, "no complete" in malformed) == (True, True, True)


@pytest.mark.parametrize(
    "reply, limit, ending, requests",
    [
        (shell("true"), {"max_steps": 2}, "step limit", 2),
        (shell("true"), {}, "going in circles", 4),
        (Completion("", usage={"prompt_tokens": 600}), {"attempt_tokens": 1000}, "token limit", 2),
        (shell("sleep 600"), {"attempt_minutes": 0.005}, "time limit", 1),
    ],
)
def test_limits(repair, reply, limit, ending, requests):
    assert (repair(in_turn(reply), **limit).ended, len(repair.requests)) == (ending, requests)


def test_a_hang_or_a_flood_is_an_observation(repair):
    flood = r"printf 'start\377\033[31m'; head -c 50000000 /dev/zero | tr '\0' x; echo end"
    hung = repair(conversation(shell("cat; sleep 600 & sleep 600")), command_timeout=0.5).steps[0]
    assert hung.exit_code is None
    assert "[stopped after 0.5 s]" in last_answer(repair.requests[1])

    seen = repair(conversation(shell(flood)), job="flood", output_chars=400).steps[0].observation
    assert seen.startswith("start\ufffdxx")
    assert "cut" in seen
    assert len(seen) < 500


def test_the_conversation_only_grows_until_the_context_fills(repair):
    script = conversation(*(shell(f"seq {n} 500") for n in range(7)))
    refused = []

    def answer(request):
        if len(request.text) > 11_000:
            refused.append(request)
            return context_overflow()
        return script(request)

    assert repair(answer).ended == "submitted"
    first_refusal = repair.requests.index(refused[0])
    sent = [request.messages for request in repair.requests]
    assert all(sent[n + 1][: len(sent[n])] == sent[n] for n in range(first_refusal))
    after = sent[first_refusal + 1]
    assert "characters cut" in after[3]["content"]
    assert (after[:2], after[-1]) == (sent[0], sent[first_refusal][-1])
    assert len({request.text for request in repair.requests}) == len(sent)


def test_rows_of_passing_tests_are_not_sent(repair):
    rows = "printf '....s... [ 40%%]\\n..F..... [ 80%%]\\n........\\n1 failed\\n'"
    repair(conversation(shell(rows)))
    assert last_answer(repair.requests[1]).startswith("..F..... [ 80%]\n........\n1 failed")


def test_a_known_context_size_is_kept_to_without_a_refusal(repair):
    assert (
        repair(conversation(*(shell(f"seq {n} 500") for n in range(4))), context_tokens=1200).ended
        == "submitted"
    )
    assert max(len(request.text) for request in repair.requests) <= 4 * 1200 + 20


@pytest.mark.slow
def test_a_context_that_cannot_be_shortened_ends_with_the_work_saved(repair):
    trajectory = repair(in_turn(shell(FIX), context_overflow()))
    assert (trajectory.ended, trajectory.resolved, len(repair.requests)) == (
        "context full",
        True,
        2,
    )


def test_an_interrupted_attempt_resumes_with_the_same_conversation_and_files(repair, lab):
    done = shell(f"{LOOK}; {UNREPEATABLE}"), shell(FIX)
    with pytest.raises(RequestFailed):
        repair(conversation(*done, error(500)), retries=0, hook=hook_for(lab.snapshot.tree))
    unanswered = repair.requests[-1]
    with pytest.raises(BudgetSpent):
        repair(budget_tokens=0, hook=hook_for(lab.snapshot.tree))

    trajectory = repair(conversation(*done, shell(LOOK)), hook=hook_for(lab.snapshot.tree))

    assert repair.requests[0].messages == unanswered.messages
    assert "round(" in trajectory.steps[2].observation
    assert trajectory.resolved
    assert trajectory.skills_shown == ("playbook", "pitfall")


def test_a_lost_journal_is_made_again_from_the_stored_replies(repair, store):
    with pytest.raises(RequestFailed):
        repair(conversation(shell(LOOK), shell("ls"), error(500)), retries=0)
    next((store.folder / JOURNALS.folder).iterdir()).write_text('{"format": 1, "rec')

    assert [step.command for step in repair(conversation()).steps] == [LOOK, "ls", "echo SUBMIT"]
    assert len(repair.requests) == 1


def test_skills_arrive_with_the_task_and_on_access(repair, lab):
    script = conversation(shell("ls"), shell(LOOK), shell(LOOK))
    trajectory = repair(script, hook=hook_for(lab.snapshot.tree))

    assert trajectory.task_skills == ("playbook",)
    assert [step.skills for step in trajectory.steps] == [(), ("pitfall",), (), ()]
    assert "in one place" in last_answer(repair.requests[0])
    assert "loses a penny" in last_answer(repair.requests[2])
    assert "loses a penny" not in trajectory.steps[1].observation


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Why.\n```sh\nls\n```\nAfterwards.", Action("Why.", "ls")),
        ("```\nls\n```", Action("", "ls")),
        ("This:\n```python\nx\n```\nSo:\n```bash\nls\n```", Action("This:\nSo:", "ls")),
        (f"{shell('ls')}\n{SUBMIT}", Action("", "ls", more_followed=True)),
        ("All pass.\n\n**SUBMIT**", Action("All pass.", "echo SUBMIT")),
        (shell("SUBMIT"), Action("", "echo SUBMIT")),
        ("I will not SUBMIT", "no command"),
        ("```python\nprint(1)\n```", "no command"),
        ("```bash\nrm -r build/", "no command"),
        pytest.param(shell("x" * 200_000), "too long", id="too long"),
    ],
)
def test_reading_a_reply(text, expected):
    assert action_in(Reply(text)) == expected


@pytest.mark.parametrize(
    "after, entities",
    [
        (MONEY.replace(b"sum(", b"max("), ["m.py::Till.total"]),
        (b"import math\n\n" + MONEY, ["m.py"]),
        (MONEY.partition(b"\n\n\n")[2], ["m.py::cents"]),
        (MONEY.replace(b"round(", b"round(("), ["m.py::cents"]),
        (None, ["m.py"]),
    ],
)
def test_edits_are_aligned_to_entities(after, entities):
    assert list(changed_entities({"m.py": MONEY}.get, {"m.py": after})) == entities
