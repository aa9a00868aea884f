"""Answering an agent's hook from outside its sandbox, through files in a shared folder.

So the sandbox needs no SkillForge, and the agent cannot read a skill before it is due.
"""

import contextlib
import json
import shlex
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pytest_skillforge.models.presets import read_left_file
from pytest_skillforge.models.presets.protocol import events_in
from pytest_skillforge.stages.repair.outside_logs import LoggedCall
from skillforge_runtime.hosts import host_module

Answer = Callable[[str, LoggedCall], str]  # from the kind of event, and its call if a tool's

_POLL_SECONDS = 0.05
_HOOK = f"""\
event=$(mktemp "${{0%/*}}/event-XXXXXXXX") && cat >"$event" && : >"$event.asked" || exit 0
until [ -e "$event.answered" ]; do sleep {_POLL_SECONDS}; done
cat "$event.answer"
rm -f "$event" "$event".*
"""


@contextlib.contextmanager
def relay(host: str, folder: Path, answer: Answer) -> Iterator[str]:
    """Yields the hook's command. `answer` is called from one other thread."""
    script, stopping = folder / "hook.sh", threading.Event()
    script.write_text(_HOOK, encoding="utf-8")

    def serve() -> None:
        while not stopping.wait(_POLL_SECONDS):
            for asked in folder.glob("event-*.asked"):
                _answer(host, asked, answer)

    with ThreadPoolExecutor(1) as pool:
        serving = pool.submit(serve)
        try:
            yield shlex.join(["sh", str(script)])
        finally:
            stopping.set()
    serving.result()


def _answer(host: str, asked: Path, answer: Answer) -> None:
    module, reply = host_module(host), ""
    try:
        asked.unlink()
    except OSError:
        return
    for payload in events_in(read_left_file(asked.with_suffix("")))[:1]:
        event = module.event_of(payload)
        text = event and answer(event.kind, LoggedCall(event.tool, event.arguments, event.output))
        if text:
            reply = json.dumps(module.reply(event, text))
    for suffix, content in ((".answer", reply), (".answered", "")):
        # Only as a new file: the agent can write here too, and could leave a link.
        with contextlib.suppress(OSError), asked.with_suffix(suffix).open("x") as file:
            file.write(content)
