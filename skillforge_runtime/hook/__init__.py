"""Choosing and delivering skills."""

from skillforge_runtime import _lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.hook.delivery import format_skill
    from skillforge_runtime.hook.in_memory import InMemoryHook
    from skillforge_runtime.hook.local_skills import skills_at
    from skillforge_runtime.hook.log_summary import LogSummary, summarise_log
    from skillforge_runtime.hook.pointers import beside_skills, entities_near
else:
    __getattr__ = _lazy_exports(
        __name__, "delivery", "in_memory", "local_skills", "log_summary", "pointers"
    )
