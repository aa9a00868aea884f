"""A quick "no" for the many events that come near no skill. In doubt, the answer is yes."""

import os

from skillforge_runtime.base.fast_json import loads
from skillforge_runtime.base.limits import MOST_FILES, SPARE_HITS
from skillforge_runtime.hook.options import Options
from skillforge_runtime.hosts.events import Event
from skillforge_runtime.search.manifest import IndexState, generation_path


def needs_answer(event: Event, options: Options, root: str, state: IndexState) -> bool:
    if event.kind == "tool":
        return options.local_skills and _may_touch_skills(event, root, state)
    if event.kind == "task":
        return options.k > 0 and _may_be_related(event, options.k, state)
    return True


def _may_be_related(event: Event, k: int, state: IndexState) -> bool:
    from skillforge_runtime.hook.log import append_to_log
    from skillforge_runtime.search.bm25 import BELOW_THE_FLOOR, PrecheckSearch

    _, manifest = state.result()
    try:
        if manifest is None or manifest["problems"]:
            return True
        search = state.text_search = PrecheckSearch.open(generation_path(state.store, manifest))
        groups = [[author] for author in ("", *manifest["models"])]
        found = search.find(event.prompt, ["global"], groups, k * SPARE_HITS)
    except BaseException:  # a damaged index, which answering will fix
        return True
    if not found.relevant:
        best = [loads(packed.decode())[0][0] for _, packed in found.hits[:1]]
        append_to_log(state.store, "task", shown=[], withheld=dict.fromkeys(best, BELOW_THE_FLOOR))
    return found.relevant


def _may_touch_skills(event: Event, root: str, state: IndexState) -> bool:
    from skillforge_runtime.hook.moved_code import arrivals, names_defined
    from skillforge_runtime.touches.detect import touches_of_tool

    touches = touches_of_tool(root, event.tool, event.arguments, event.output, event.cwd or None)
    paths = list(dict.fromkeys(touch.path for touch in touches))
    if not paths:
        return False
    _, manifest = state.result()
    try:
        if manifest is None or any(path in manifest["paths"] for path in paths):
            return True
        names = {path: names_defined(root, path) for path in paths[:MOST_FILES]}
        if not any(names.values()):
            return False
        with open(
            os.path.join(generation_path(state.store, manifest), "homes"), encoding="utf-8"
        ) as file:
            homes = loads(file.read())
    except (OSError, ValueError, KeyError):
        return True
    return any(arrivals(root, path, defined, homes) for path, defined in names.items())
