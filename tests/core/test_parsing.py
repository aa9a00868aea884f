import ast
import gc
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from skillforge_runtime.syntax.python.parsing import parse

SOURCE = "def f(a):\n    return [a + 1, (a, {a: 2})]\n" * 500


@pytest.fixture
def on_each_collection():
    before = list(gc.callbacks)
    yield gc.callbacks.append
    gc.callbacks[:] = before


def test_a_parse_by_the_host_does_not_upset_ours(on_each_collection):
    on_each_collection(lambda *_: ast.parse("1"))
    assert len(parse(SOURCE).body) == 500


def test_threads_parse_side_by_side(on_each_collection):
    on_each_collection(lambda *_: time.sleep(0))
    with ThreadPoolExecutor(4) as pool:
        assert {len(tree.body) for tree in pool.map(parse, [SOURCE] * 12)} == {500}


@pytest.mark.parametrize("source", [SOURCE, "def ("], ids=["valid", "invalid"])
@pytest.mark.parametrize("switch", [gc.enable, gc.disable])
def test_the_collector_is_left_as_it_was(switch, source):
    switch()
    try:
        parse(source)
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()
