"""Writing `hook.log`: what the hook showed or withheld, and why. One JSON object a line.

It holds skill ids and reasons, never a task, a command or its output.
"""

import os
import time

from skillforge_runtime.base.fast_json import dumps
from skillforge_runtime.base.paths import open_no_link

LOG_FORMAT = 1
LOG_NAME = "hook.log"

_ROTATE_AT = 1_000_000


def append_to_log(store: str, event: str, **details: object) -> None:
    """One write for each line, so that parallel hooks do not interleave."""
    path = os.path.join(store, LOG_NAME)
    record = {"format": LOG_FORMAT, "time": round(time.time(), 3), "event": event, **details}
    try:
        with open(path, "ab", buffering=0, opener=open_no_link) as file:
            file.write(f"{dumps(record)}\n".encode())
            size = file.tell()
        if size > _ROTATE_AT:
            os.replace(path, f"{path}.1")
    except OSError:
        return  # a read-only checkout has no log
