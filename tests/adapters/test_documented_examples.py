import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ROOT
from support.frameworks import (
    MODEL,
    READ_ADD,
    TASK,
    LangChain,
    OpenAIAgents,
    PydanticAI,
    calling,
    marks_in,
    shell_in,
)
from support.model_server import model_server

PAGE = (ROOT / "docs" / "frameworks.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize(
    ("example", "framework"),
    list(zip(EXAMPLES, [OpenAIAgents, LangChain, PydanticAI, None], strict=True)),
    ids=["agents", "langchain", "pydantic-ai", "openai"],
)
def test_example(example, framework, repo, monkeypatch):
    with model_server(calling([READ_ADD])) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        names = {"repo": repo, "task": TASK, "model": MODEL}
        if framework:
            wired = framework(server.url, shell_in(repo))
            names |= {"model": wired.model, "tools": wired.tools}
        with ThreadPoolExecutor(1) as thread:  # `run_sync` leaves an event loop in its thread
            thread.submit(exec, example, names).result()
    assert marks_in(server.requests[-1].messages) == ["user:REGIONS", "tool:LIMITS"]
