"""Requests come on stdin and events go to stdout, one JSON object a line."""

from __future__ import annotations

import json
import os
from typing import Any

Message = dict[str, Any]


class Channel:
    """Tests get neither end. Events carry a mark, which sets them apart from what is printed."""

    def __init__(self) -> None:
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.dup(1)
        self._mark = ""
        self.worker = ""  # a name that no other running worker has
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)
        os.close(nothing)

    def receive_setup(self) -> Message:
        setup = self.receive()
        self._mark, self.worker = setup["mark"], setup["worker"]
        return setup

    def receive(self) -> Message:
        line = self._input.readline()
        if not line:
            os._exit(0)
        request: Message = json.loads(line)
        return request

    def send(self, event: str, **details: object) -> None:
        line = f"\n{self._mark}{json.dumps({'event': event, **details})}\n".encode()
        while line:
            line = line[os.write(self._output, line) :]
