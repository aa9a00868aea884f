"""One module for each agent that runs command hooks."""

from skillforge_runtime import _lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.hosts.registry import HOSTS, host_module
else:
    __getattr__ = _lazy_exports(__name__, registry="HOSTS host_module")
