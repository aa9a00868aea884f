"""What a tool call touched: files and their lines, found by parsing and never by running."""

from skillforge_runtime import _lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.touches.detect import resolve_path, touches_of_tool
    from skillforge_runtime.touches.entities import entities_touched
    from skillforge_runtime.touches.shell_parser import parse_script
    from skillforge_runtime.touches.suite_runs import count_checks, count_test_runs
    from skillforge_runtime.touches.touch import Touch
    from skillforge_runtime.touches.wrappers import unwrapped
else:
    __getattr__ = _lazy_exports(
        __name__, "touch", "detect", "entities", "shell_parser", "suite_runs", "wrappers"
    )
