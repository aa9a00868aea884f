"""Definitions and fingerprints of source files."""

from skillforge_runtime import _lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.syntax.protocol import Entity, innermost
    from skillforge_runtime.syntax.sources import SourceFile, SourceFiles, source_file
else:
    __getattr__ = _lazy_exports(
        __name__, protocol="Entity innermost", sources="SourceFile SourceFiles source_file"
    )
