"""When a run stops, and what it says of the time left."""

import math
import threading
import time

import pytest

from pytest_skillforge.base.deadline import OutOfTime, wait_until
from pytest_skillforge.base.progress import time_left
from pytest_skillforge.settings import Settings
from pytest_skillforge.settings.loading import load_settings
from pytest_skillforge.stages import time_limit
from pytest_skillforge.stages.time_limit import TimeLimit
from support import copy_fixture, synth

NOW = 10_000


@pytest.fixture
def still_clock(monkeypatch):
    monkeypatch.setattr(time_limit, "time", type("Clock", (), {"monotonic": lambda: NOW}))
    monkeypatch.setattr(time_limit, "load_factor", lambda: 1)


@pytest.mark.parametrize(
    ("settings", "elapsed", "suite", "tracing", "probing"),
    [
        ({}, 5, 2, math.inf, 115),
        ({}, 200, 400, math.inf, 200),
        ({"allow_network": True}, 400, 400, math.inf, 400),
        ({}, 3000, 6000, math.inf, 600),
        ({"max_minutes": 10.0}, 100, 2, 484, 494),
        ({"max_minutes": 10.0, "model": "m"}, 100, 2, math.inf, 494),
        ({"max_minutes": 0.1}, 0, 2, 3, 3),
        ({"max_minutes": 0}, 100, 2, math.inf, 0),
    ],
    ids=["small", "large", "one at a time", "huge", "given", "with a model", "tiny", "zero"],
)
def test_the_seconds_left_to_each_step(still_clock, settings, elapsed, suite, tracing, probing):
    limit = TimeLimit(Settings(jobs=2, **settings), NOW - elapsed, parse_seconds=1)
    assert (limit.for_tracing - NOW, limit.for_probing(suite) - NOW) == (tracing, probing)


def test_the_default_number_is_a_limit_once_the_user_gives_it(tmp_path):
    assert not load_settings(tmp_path, {}).has_time_limit
    assert load_settings(tmp_path, {"max_minutes": 10.0}).has_time_limit


def test_work_under_way_is_not_waited_for():
    release = threading.Event()
    with pytest.raises(OutOfTime):
        wait_until(time.monotonic() + 0.05, release.wait)
    release.set()
    assert wait_until(math.inf, release.wait)
    with pytest.raises(ZeroDivisionError):
        wait_until(math.inf, lambda: 1 / 0)


@pytest.mark.parametrize(
    ("share", "elapsed", "allowed", "text"),
    [
        (0.5, 1, math.inf, ""),
        (0.05, 20, math.inf, ""),
        (0.25, 60, math.inf, "3 min left at this rate"),
        (0.1, 60, 42, "stops in 45 s, of 9 min needed at this rate"),
    ],
)
def test_an_estimate_says_what_it_rests_on(share, elapsed, allowed, text):
    assert time_left(share, elapsed, allowed) == text


@pytest.mark.slow
def test_the_limit_covers_the_trace_and_the_next_run_carries_on(tmp_path):
    root = copy_fixture("ledger", tmp_path)
    stopped = synth(root, "run", "--sandbox", "local", "--max-minutes", "0.0001")
    assert "raise --max-minutes" in stopped.stdout
    assert "passing tests" not in stopped.stdout
    assert "2  measured skills" in synth(root, "run", "--sandbox", "local").stdout
