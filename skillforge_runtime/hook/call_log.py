"""Every call of the hook, for a run that has set `SKILLFORGE_HOOK_LOG` to follow an outside agent.

Unlike `hook.log` it holds commands and their output, so it is written only on request.
"""

import json
from collections.abc import Mapping, Sequence

from skillforge_runtime.base.limits import CHARACTER_LIMIT, cut

_FORMAT = 1
_OUTPUT_KEPT = 8_000


def append_to_journal(
    path: str, tool: str, arguments: Mapping[str, object], output: str, shown: Sequence[str]
) -> None:
    record = {
        "format": _FORMAT,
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
