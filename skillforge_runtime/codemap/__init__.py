"""The code map: where each definition is, the words to find it by, and how to test it."""

from skillforge_runtime import _lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.codemap.code_map import CodeMap
    from skillforge_runtime.codemap.pointer import Pointer
    from skillforge_runtime.codemap.roles import PathRoles
    from skillforge_runtime.codemap.traced import HowToTest, write_traced
else:
    __getattr__ = _lazy_exports(__name__, "pointer", "code_map", "roles", "traced")
