"""Writing `hook.log`: what the hook showed or withheld, and why. One JSON object a line.

It holds skill ids and reasons, never a task, a command or its output.
"""

import os
import time

from skillforge_runtime.base.fast_json import dumps

LOG_FORMAT = 1
LOG_NAME = "hook.log"

_ROTATE_AT = 1_000_000


def append_to_log(store: str, event: str, **details: object) -> None:
    """One write for each line, so that parallel hooks do not interleave."""
    path = os.path.join(store, LOG_NAME)
    record = {"format": LOG_FORMAT, "time": round(time.time(), 3), "event": event, **details}
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_NOFOLLOW", 0)
    try:
        with open(os.open(path, flags, 0o666), "ab", buffering=0) as file:
            file.write(f"{dumps(record)}\n".encode())
            size = file.tell()
        if size > _ROTATE_AT:
            os.replace(path, f"{path}.1")
    except OSError:
        return  # a read-only checkout has no log
