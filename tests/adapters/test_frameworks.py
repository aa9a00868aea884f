"""One contract for the adapters that work from the history, on what the model was really sent."""

import asyncio

import pytest

from support.frameworks import (
    MODEL,
    READ_ADD,
    READ_REMOVE,
    TASK,
    LangChain,
    OpenAIAgents,
    PydanticAI,
    calling,
    marks_in,
    shell_in,
)
from support.model_server import model_server

pytestmark = pytest.mark.parametrize("framework", [OpenAIAgents, LangChain, PydanticAI])
EVERYTHING = ["user:REGIONS", "tool:LIMITS"]


def test_each_skill_is_sent_once_and_stays_where_it_was(framework, repo):
    with model_server(calling([READ_ADD, READ_ADD], ["ls"], [READ_REMOVE, READ_ADD])) as server:
        history = asyncio.run(framework(server.url, shell_in(repo)).equip(repo).run(TASK))
    sent = [request.messages for request in server.requests]
    assert marks_in(sent[0]) == ["user:REGIONS"]
    assert marks_in(sent[-1]) == [*EVERYTHING, "tool:LENIENT"]
    assert "return self\n\n\nNotes" in sent[1][2]["content"]
    assert all(messages == sent[-1][: len(messages)] for messages in sent)
    assert "NOTE_" not in repr(history)


def test_unrelated_work_is_sent_unchanged(framework, repo):
    with model_server(calling(["echo hello"])) as server:
        asyncio.run(framework(server.url, shell_in(repo)).equip(repo).run("Greet me"))
    assert server.requests[-1].text == "Greet me\n\nhello\n"


def test_parallel_runs_of_one_agent_each_get_their_skills(framework, repo):
    async def three_runs(agent):
        await asyncio.gather(agent.run(TASK), agent.run(TASK), agent.run(f"{TASK}!"))

    with model_server(calling([READ_ADD], [READ_ADD])) as server:
        asyncio.run(three_runs(framework(server.url, shell_in(repo)).equip(repo)))
    assert [marks_in(it.messages) for it in server.requests if it.turn == 2] == [EVERYTHING] * 3


def test_a_follow_up_repeats_nothing_until_the_history_is_compacted(framework, repo):
    async def converse(agent):
        history = await agent.run(TASK)
        await agent.run(TASK, history)
        follow_up = server.requests[-1].messages
        await agent.run("In short: you looked at the basket.")
        return follow_up, server.requests[-1].messages

    with model_server(calling([READ_ADD])) as server:
        agent = framework(server.url, shell_in(repo)).equip(repo)
        follow_up, compacted = asyncio.run(converse(agent))
    assert (marks_in(follow_up), follow_up[-1]["content"]) == (EVERYTHING, TASK)
    assert marks_in(compacted) == ["tool:LIMITS"]


@pytest.mark.parametrize(
    ("served_as", "options", "expected"),
    [
        ("another-model", {}, []),
        ("deployment-7", {"model": MODEL}, EVERYTHING),
        (MODEL, {"global_skills": False}, ["tool:LIMITS"]),
    ],
)
def test_the_model_and_the_options_decide(framework, repo, served_as, options, expected):
    with model_server(calling([READ_ADD])) as server:
        agent = framework(server.url, shell_in(repo), served_as).equip(repo, **options)
        asyncio.run(agent.run(TASK))
    assert marks_in(server.requests[-1].messages) == expected


def test_a_structured_result_reaches_the_model_with_its_skill(framework, repo):
    def bash(command: str) -> dict:
        """Run a command."""
        return {"exit": 31337}

    with model_server(calling([READ_ADD])) as server:
        asyncio.run(framework(server.url, bash).equip(repo).run("Look"))
    assert "31337" in server.requests[-1].text
    assert server.requests[-1].text.count("NOTE_LIMITS") == 1


def test_a_wrong_repository_fails_at_construction(framework, tmp_path):
    with model_server(calling()) as server, pytest.raises(NotADirectoryError):
        framework(server.url, shell_in(tmp_path)).equip(tmp_path / "missing")
