"""A quick "no" for the many tool calls that touch nothing with a local skill."""

import os

from skillforge_runtime._arrivals import arrivals, names_defined
from skillforge_runtime._limits import MOST_FILES
from skillforge_runtime._manifest import current_manifest, edition_path, skills_signature
from skillforge_runtime._quick_json import loads
from skillforge_runtime._touches import touches_of_tool
from skillforge_runtime.adapters._events import Event


def may_have_skills(root: str, store: str, event: Event) -> bool:
    touches = touches_of_tool(root, event.tool, event.arguments, event.output, event.cwd or None)
    paths = list(dict.fromkeys(touch.path for touch in touches))
    if not paths:
        return False
    manifest = current_manifest(store, skills_signature(store))
    try:
        if manifest is None or any(path in manifest["paths"] for path in paths):
            return True
        names = {path: names_defined(root, path) for path in paths[:MOST_FILES]}
        if not any(names.values()):
            return False
        with open(os.path.join(edition_path(store, manifest), "homes"), encoding="utf-8") as file:
            homes = loads(file.read())
    except (OSError, ValueError, KeyError):
        return True
    return any(arrivals(root, path, defined, homes) for path, defined in names.items())
