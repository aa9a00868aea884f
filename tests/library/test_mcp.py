import asyncio
import sys

import pytest

from support import write_files
from support.skills import invoke, replace_in, trace_tests

mcp = pytest.importorskip("mcp")

TEST = """
    from types import SimpleNamespace
    from shop.cart import total

    def test_total():
        assert total([SimpleNamespace(price=5, count=2)]) == 10
"""


def test_the_official_client_over_stdio(library, saved):
    add, total, ship = (skill.text for skill in saved)
    arguments = ["-m", "pytest_skillforge.cli", "mcp", "--repo", str(library.root)]
    server = mcp.StdioServerParameters(
        command=sys.executable, args=[*arguments, "--model", "gpt-5-mini"]
    )

    async def converse():
        async with mcp.Client(server) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error is fails, result
                return result.content[0].text

            tools = {tool.name for tool in (await client.list_tools()).tools}
            assert tools == {"search_skills", "skills_for_path", "tests_for_entity", "check"}
            assert ship in await call("search_skills", query="shipped without a carrier label")
            assert "No note" in await call("search_skills", query='quantum "foo::bar[')

            whole = await call("skills_for_path", path=str(library.root / "shop/cart.py"))
            assert (add in whole, total in whole, ship in whole) == (True, True, False)
            part = await call("skills_for_path", path="shop/cart.py", first_line=1, last_line=3)
            assert (add in part, total in part) == (False, True)
            assert total not in await call("skills_for_path", path="shop/cart.py::Basket")
            assert ship in await call("skills_for_path", path="shop/post.py")  # a global skill
            assert "not a file" in await call("skills_for_path", True, path="../elsewhere.py")
            assert "Basket.add" in await call("skills_for_path", True, path="shop/cart.py::add")

            entity = "shop/cart.py::total"
            assert "No trace" in await call("tests_for_entity", True, entity=entity)
            write_files(library.root, {"tests/test_cart.py": TEST})
            trace_tests(library.root)
            assert (
                await call("tests_for_entity", entity=entity) == "tests/test_cart.py::test_total\n"
            )

            replace_in(library.root / "shop/cart.py", "// 100", "// 10")
            assert "drifted" in await call("skills_for_path", path=entity)
            assert "test_total" in await call("tests_for_entity", entity=entity)
            assert (await call("check")).startswith("OK: ran 1 of 1 tests")
            assert "is not a commit" in await call("check", True, since="nowhere")

            replace_in(library.root / "shop/cart.py", "count < 1:", "count < 1")  # mid-edit
            assert total in await call("skills_for_path", path=entity)
            invoke(library, "skills", "--disable", saved[1].id)
            assert "no notes" in await call("skills_for_path", path=entity)

    asyncio.run(converse())
