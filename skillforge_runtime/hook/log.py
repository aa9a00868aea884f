"""Writing `hook.log`: what the hook showed or withheld, and why. One JSON object a line.

It holds skill ids, entities and reasons, never a task, a command or its output.
"""

import os
import time
from _collections_abc import Mapping, Sequence

from skillforge_runtime.base.fast_json import dumps
from skillforge_runtime.base.limits import CHARACTER_LIMIT, cut
from skillforge_runtime.base.paths import LOG_NAME, open_no_link, prepare_store

LOG_FORMAT = 1

_CALL_LOG_FORMAT = 1
_OUTPUT_KEPT = 8_000
_ROTATE_AT = 1_000_000


def append_to_log(store: str, event: str, host: str = "", **details: object) -> None:
    """Append one line in a single write, so that parallel hooks do not interleave."""
    path = os.path.join(store, LOG_NAME)
    record = {"format": LOG_FORMAT, "time": round(time.time(), 3), "event": event, **details}
    record |= {"host": host} if host else {}  # last, where the next process looks for it
    try:
        with open(path, "ab", buffering=0, opener=open_no_link) as file:
            if not file.tell():  # a store that only a search has made does not ignore it yet
                prepare_store(store)
            file.write(f"{dumps(record)}\n".encode())
            size = file.tell()
        if size > _ROTATE_AT:
            os.replace(path, f"{path}.1")
    except OSError:
        return  # a read-only checkout has no log


def append_to_call_log(
    path: str, tool: str, arguments: Mapping[str, object], output: str, shown: Sequence[str]
) -> None:
    """Record a whole call, with its command and output, for `SKILLFORGE_HOOK_LOG`."""
    import json

    record = {
        "format": _CALL_LOG_FORMAT,
        "tool": tool,
        "arguments": {
            key: cut(it, CHARACTER_LIMIT) if isinstance(it, str) else it
            for key, it in arguments.items()
        },
        "output": cut(output, _OUTPUT_KEPT),
        "shown": shown,
    }
    with open(path, "ab", buffering=0) as file:
        file.write(json.dumps(record, default=str).encode() + b"\n")
