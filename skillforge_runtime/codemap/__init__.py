"""The code map: where each definition is, the words to find it by, and how to test it."""

from skillforge_runtime import _lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.codemap.code_map import CodeMap
    from skillforge_runtime.codemap.file_roles import PathRoles
    from skillforge_runtime.codemap.pointer import Pointer
    from skillforge_runtime.codemap.stored import MAP_FORMAT
    from skillforge_runtime.codemap.tests_by_entity import HowToTest, write_traced
else:
    __getattr__ = _lazy_exports(
        __name__, "stored", "pointer", "code_map", "file_roles", "tests_by_entity"
    )
