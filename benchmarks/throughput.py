"""How much sooner requests finish when several are in flight.

    python benchmarks/throughput.py [--seconds 2] [--replies 16]

The endpoint is the tests' scripted server, taking a fixed time for each reply. The peer is the
bare `openai` client in a thread pool, which stores nothing and keeps no budget.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai

from pytest_skillforge.base.parallel import run_all
from pytest_skillforge.base.store import Store
from pytest_skillforge.models.factory import open_model
from pytest_skillforge.models.protocol import Message, Request
from pytest_skillforge.settings.model import ModelSettings

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.model_server import model_server

PROMPT = "def example(): ...\n" * 400


def through_skillforge(url: str, replies: int, in_flight: int) -> None:
    """With a budget, and a thread for every request, so that `--requests` alone is the limit."""
    settings = ModelSettings(model="m", base_url=url, requests=in_flight, budget_tokens=10**7)
    requests = [Request("rewrite", str(job), (Message("user", PROMPT),)) for job in range(replies)]
    with (
        tempfile.TemporaryDirectory() as folder,
        open_model(settings, Store(Path(folder))) as model,
    ):
        run_all("Asking", model.ask, requests, workers=replies)
        assert model.spending().total.new == replies


def through_bare_client(url: str, replies: int, in_flight: int) -> None:
    with openai.OpenAI(base_url=url, api_key="none") as client:

        def ask(_: int) -> None:
            client.chat.completions.create(
                model="m", messages=[{"role": "user", "content": PROMPT}]
            )

        with ThreadPoolExecutor(in_flight) as pool:
            list(pool.map(ask, range(replies)))


def seconds_of(way: Callable[[str, int, int], None], url: str, replies: int, flying: int) -> float:
    start = time.perf_counter()
    way(url, replies, flying)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=2.0, help="for each reply")
    parser.add_argument("--replies", type=int, default=16)
    options = parser.parse_args()
    ways = (through_skillforge, through_bare_client)

    with model_server(lambda _: "warm") as server:
        for way in ways:
            way(server.url, 1, 1)

    print(f"{options.replies} replies of {options.seconds:g} s each\n")
    print("| In flight | SkillForge (s) | Sooner than 1 | Bare client (s) | SkillForge / bare |")
    print("|--:|--:|--:|--:|--:|")
    with model_server(lambda _: time.sleep(options.seconds) or "ok") as server:
        serial = None
        for flying in (1, 4, 8):
            ours, bare = (seconds_of(way, server.url, options.replies, flying) for way in ways)
            serial = serial or ours
            print(
                f"| {flying} | {ours:.2f} | {serial / ours:.2f}x | {bare:.2f} | {ours / bare:.2f} |"
            )


if __name__ == "__main__":
    main()
