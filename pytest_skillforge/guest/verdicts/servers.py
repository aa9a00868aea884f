"""The two kinds of server. Each call returns in every fork, with its request, and nowhere else."""

from __future__ import annotations

import linecache
import os
import sys
from collections.abc import Callable, Container

from .channel import Channel, Message
from .edits import Unswappable
from .failures import path_in
from .fork_server import Forker
from .hot_swap import Swap, Swapper
from .late_imports import preload
from .used_before_fork import Watcher


def fork_early(channel: Channel, root: str, forker: Forker | None = None) -> Message:
    """For a process that has loaded nothing of the repository. The change is on disk."""
    forker = forker or Forker(channel)
    files = [getattr(module, "__file__", None) for module in list(sys.modules.values())]
    loaded = any(isinstance(file, str) and path_in(root, file) for file in files)
    refusal = "the runner itself imports the repository" if loaded else forker.prepare_to_fork()
    channel.send("ready", refusal=refusal)
    while True:
        request = channel.receive()
        if forker.fork(request["seconds_limit"]):
            return request


class WarmServer:
    """Swaps the changed functions in. Make it before the suite can open a socket."""

    def __init__(self, channel: Channel, root: str, watcher: Watcher) -> None:
        self._channel = channel
        self._root = root
        self._watcher = watcher
        self._swapper = Swapper(root, watcher)
        self._forker = Forker(channel)

    def serve(
        self,
        collected: Container[str] | None = None,
        let_go: Callable[[], str | None] = lambda: None,
        collect: Callable[[list[str]], None] | None = None,
        *,
        sets_up: bool = False,
    ) -> Message:
        """`collect` adds tests to `collected`. With `sets_up`, each fork loads its own instead.

        `let_go` closes what forks must not share, or says why there can be none.
        """
        self._prepare_to_fork(let_go)
        while True:
            request = self._channel.receive()
            if "collect" in request and (collect or (request["modules"] and not sets_up)):
                self._watcher.start()
                preload(request["modules"], self._root)
                if collect:
                    collect(request["collect"])
                self._prepare_to_fork(let_go)
            elif "collect" in request:
                self._channel.send("ready", refusal=None, unchanged=True)
            elif collected is not None and any(it not in collected for it in request["tests"]):
                self._channel.send("declined", reason="a test was not collected")
            elif self._fork(request, sets_up * 2 * request["startup_limit"]):
                return request

    def _prepare_to_fork(self, let_go: Callable[[], str | None]) -> None:
        refusal = let_go()
        self._watcher.stop()
        self._swapper.index_functions()
        refusal = refusal or self._watcher.blind_because or self._forker.prepare_to_fork()
        self._channel.send("ready", refusal=refusal)

    def _fork(self, request: Message, more_seconds: float) -> bool:
        contents = {path: text.encode("latin-1") for path, text in request["contents"].items()}
        try:
            swaps = [it for path in contents for it in self._swapper.plan(path, contents[path])]
        except Unswappable as reason:
            self._channel.send("declined", reason=str(reason))
            return False
        if not self._forker.fork(request["seconds_limit"] + more_seconds):
            return False
        self._change(contents, swaps, request["stamp"])
        return True

    def _change(self, contents: dict[str, bytes], swaps: list[Swap], stamp: int) -> None:
        # On disk too, for subprocesses, for late imports and for code that reads its source.
        for path, content in contents.items():
            filename = os.path.join(self._root, path)
            with open(filename, "wb") as file:
                file.write(content)
            os.utime(filename, (stamp, stamp))
            linecache.cache.pop(filename, None)
        for function, code in swaps:
            function.__code__ = code
