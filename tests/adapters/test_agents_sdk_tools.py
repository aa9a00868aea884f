"""The Agents SDK's own shell and patch tools, which only the Responses API carries."""

import asyncio
import json

import pytest

from support.frameworks import MODEL, READ_ADD, marks_in

agents = pytest.importorskip("agents")


class Editor:
    def update_file(self, operation):
        return "Updated."


def test_shell_and_patch_calls_get_their_skills(repo):
    import httpx2
    from openai import AsyncOpenAI

    from skillforge_runtime.adapters.openai_agents import SkillFilter

    diff = "@@\n-        del self.items[sku]\n+        self.items.pop(sku, None)\n"
    operation = {"type": "update_file", "path": "src/shop/cart.py", "diff": diff}
    text = {"type": "output_text", "text": "Done.", "annotations": []}
    replies = [
        {"type": "shell_call", "call_id": "a", "action": {"commands": [READ_ADD]}},
        {"type": "apply_patch_call", "call_id": "b", "operation": operation},
        {"type": "message", "role": "assistant", "content": [text]},
    ]
    sent = []

    def respond(request):
        sent.append(json.loads(request.content)["input"])
        item = {"id": f"item_{len(sent)}", "status": "completed", **replies[len(sent) - 1]}
        return httpx2.Response(200, json={"id": "r", "object": "response", "output": [item]})

    transport = httpx2.AsyncClient(transport=httpx2.MockTransport(respond))
    model = agents.OpenAIResponsesModel(MODEL, AsyncOpenAI(api_key="x", http_client=transport))
    tools = [agents.ShellTool(executor=lambda _: "def add"), agents.ApplyPatchTool(editor=Editor())]
    config = agents.RunConfig(call_model_input_filter=SkillFilter(repo), tracing_disabled=True)
    agent = agents.Agent(name="coder", model=model, tools=tools)
    asyncio.run(agents.Runner.run(agent, "Look", run_config=config))

    assert marks_in(sent[-1]) == ["shell_call_output:LIMITS", "apply_patch_call_output:LENIENT"]
    assert sent[-1][2]["output"][0]["stdout"].startswith("def add")
