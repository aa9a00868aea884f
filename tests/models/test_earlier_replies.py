"""A reworded prompt does not make anyone buy its reply again."""

from dataclasses import replace

import pytest

from pytest_skillforge.base.store import Store
from pytest_skillforge.models.earlier_replies import WORDING
from pytest_skillforge.models.factory import open_model
from pytest_skillforge.models.protocol import Message, Reply, Request
from pytest_skillforge.models.spending import REPLIES, StoredReply
from pytest_skillforge.settings import Settings
from support.model_server import model_server

EARLIER = StoredReply("m", "distill", "job", 0, 0, Reply("old"), None, WORDING - 1)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ([EARLIER], "old"),
        ([replace(EARLIER, wording=WORDING)], "new"),  # another question, in today's words
        ([replace(EARLIER, model="other")], "new"),
        ([replace(EARLIER, job="other")], "new"),
        ([replace(EARLIER, turn=1)], "new"),
        ([replace(EARLIER, reply=Reply("ol", cut_off=True))], "new"),
        ([EARLIER, replace(EARLIER, reply=Reply("older"))], "new"),
    ],
)
def test_an_earlier_reply_is_found_by_its_place(tmp_path, stored, expected):
    for number, reply in enumerate(stored):
        Store(tmp_path).records(REPLIES).put(f"key{number}", reply)
    with (
        model_server(lambda _: "new") as server,
        open_model(Settings(model="m", base_url=server.url), Store(tmp_path)) as model,
    ):
        reply = model.ask(Request("distill", "job", (Message("user", "Reworded."),)))
    assert (reply.text, len(server.requests)) == (expected, int(expected == "new"))
