"""Paths, limits, ids and text."""

from skillforge_runtime import _lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.base.ids import EntityId, TestId
    from skillforge_runtime.base.limits import GLOBAL_SKILLS, NEAR_A_TASK
    from skillforge_runtime.base.model_names import model_key, same_model
    from skillforge_runtime.base.paths import (
        STORE_FOLDER,
        find_root,
        is_environment,
        main_checkout,
        main_store,
        prepare_store,
        store_for_hook,
        stores_of,
        walk,
    )
    from skillforge_runtime.base.text import decode_text, printable, shortened
else:
    __getattr__ = _lazy_exports(__name__, "ids", "limits", "model_names", "paths", "text")
