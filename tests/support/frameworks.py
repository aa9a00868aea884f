"""A repository with skills, and each agent framework wired to the scripted model server."""

import json
import re
import subprocess

import pytest

from pytest_skillforge.base.store import Store
from pytest_skillforge.library.library import SkillLibrary
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.skills.skill import Skill
from skillforge_runtime.syntax.fingerprint import fingerprint_of
from support.model_server import Completion
from support.touches import write_shop

MODEL = "scripted-coder"
TASK = "rate_for raises KeyError for an unknown region, so the tax total fails at checkout"
# The braces would fail if a template engine got to see them.
SKILLS = {
    "REGIONS": (
        "global",
        "tax.py::rate_for",
        "An unknown region is a KeyError at checkout {{ x }}.",
    ),
    "SIZES": ("global", "cart.py::Cart.size", "The badge counts units and not distinct products."),
    "BOOKS": ("global", "tax.py::is_exempt", "Printed matter is known by a prefix."),
    "LIMITS": ("local", "cart.py::Cart.add", "The limit is for one call."),
    "LENIENT": ("local", "cart.py::Cart.remove", "Removing what is absent is no error."),
}
READ_ADD = "sed -n 12,16p src/shop/cart.py"
READ_REMOVE = "sed -n 18,20p src/shop/cart.py"


def write_skilled_shop(root):
    write_shop(root)
    skills = []
    for mark, (kind, name, text) in SKILLS.items():
        entity = EntityId(f"src/shop/{name}")
        sketch = fingerprint_of(entity, (root / entity.path).read_bytes())
        skill = Skill(mark.lower(), kind, entity, f"NOTE_{mark} {text}", "learned", MODEL)
        skills.append(skill._replace(fingerprint=sketch))
    SkillLibrary(Store(root / ".skillforge"), root).save(skills)
    return root


def marks_in(messages):
    """Which skills were sent, with the role of the message that held each."""
    return [
        f"{message.get('role') or message['type']}:{mark}"
        for message in messages
        for mark in re.findall(r"NOTE_([A-Z]+)", json.dumps(message))
    ]


def calling(*turns, tool="bash"):
    """A model that runs each turn's commands, as parallel calls, and then stops."""

    def answer(request):
        if request.turn >= len(turns):
            return "Done."
        calls = [
            {
                "id": f"call_{request.turn}_{position}",
                "type": "function",
                "function": {"name": tool, "arguments": json.dumps({"command": command})},
            }
            for position, command in enumerate(turns[request.turn])
        ]
        return Completion(None, "tool_calls", tool_calls=calls)

    return answer


def shell_in(repo):
    def bash(command: str) -> str:
        """Run a command."""
        return subprocess.run(command, shell=True, cwd=repo, capture_output=True, text=True).stdout

    return bash


class OpenAIAgents:
    def __init__(self, url, tool, name=MODEL):
        self.sdk = pytest.importorskip("agents")
        from openai import AsyncOpenAI

        self.sdk.set_tracing_disabled(True)
        self.model = self.sdk.OpenAIChatCompletionsModel(
            name, AsyncOpenAI(base_url=url, api_key="x")
        )
        self.tools = [self.sdk.function_tool(tool)]

    def equip(self, repo, **options):
        from skillforge_runtime.adapters.openai_agents import SkillFilter

        self.agent = self.sdk.Agent(name="coder", model=self.model, tools=self.tools)
        self.config = self.sdk.RunConfig(call_model_input_filter=SkillFilter(repo, **options))
        return self

    async def run(self, task, history=()):
        items = [*history, {"role": "user", "content": task}]
        return (
            await self.sdk.Runner.run(self.agent, items, run_config=self.config)
        ).to_input_list()


class LangChain:
    def __init__(self, url, tool, name=MODEL):
        pytest.importorskip("langchain")
        from langchain_core.language_models import BaseChatModel
        from langchain_core.messages import convert_to_messages, convert_to_openai_messages
        from langchain_core.outputs import ChatGeneration, ChatResult
        from openai import OpenAI

        class ChatServer(BaseChatModel):
            model_name: str = name

            @property
            def _llm_type(self):
                return "scripted"

            def bind_tools(self, tools, **_):
                return self

            def _generate(self, messages, stop=None, run_manager=None, **_):
                with OpenAI(base_url=url, api_key="x") as client:
                    sent = convert_to_openai_messages(messages)
                    reply = client.chat.completions.create(model=name, messages=sent)
                [message] = convert_to_messages([reply.choices[0].message.to_dict()])
                return ChatResult(generations=[ChatGeneration(message=message)])

        self.model, self.tools = ChatServer(), [tool]

    def equip(self, repo, **options):
        from langchain.agents import create_agent

        from skillforge_runtime.adapters.langchain import SkillMiddleware

        middleware = [SkillMiddleware(repo, **options)]
        self.agent = create_agent(self.model, self.tools, middleware=middleware)
        return self

    async def run(self, task, history=()):
        return (await self.agent.ainvoke({"messages": [*history, ("user", task)]}))["messages"]


class PydanticAI:
    def __init__(self, url, tool, name=MODEL):
        self.sdk = pytest.importorskip("pydantic_ai")
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        self.model = OpenAIChatModel(name, provider=OpenAIProvider(base_url=url, api_key="x"))
        self.tools = [tool]

    def equip(self, repo, **options):
        from skillforge_runtime.adapters.pydantic_ai import SkillCapability

        capabilities = [SkillCapability(repo, **options)]
        self.agent = self.sdk.Agent(self.model, tools=self.tools, capabilities=capabilities)
        return self

    async def run(self, task, history=()):
        return (await self.agent.run(task, message_history=list(history))).all_messages()
