"""Whether running some Python can change anything but the names that it binds."""

import ast
import sys
from collections.abc import Iterable, Set

from pytest_skillforge.languages.python.nodes import Function, dotted, local_names

MUTATORS = frozenset(
    """
    add append appendleft clear discard extend insert pop popitem remove setdefault sort update
    """.split()  # noqa: SIM905
)
_BUILTINS = frozenset(
    """
    abs all any bin bool bytearray bytes callable chr classmethod complex dict divmod enumerate
    filter float format frozenset getattr hasattr hex int isinstance issubclass len list map max min
    object ord pow property range repr reversed round set slice sorted staticmethod str sum tuple
    zip KeyError NotImplementedError RuntimeError TypeError ValueError
    """.split()  # noqa: SIM905
)
_LIBRARY = tuple(
    f"{name}."
    for name in """
    abc collections contextlib contextvars dataclasses datetime decimal enum fractions functools
    itertools logging.getLogger math operator os.environ.get os.getenv os.path pathlib re string
    struct textwrap threading.Lock threading.RLock types typing typing_extensions weakref
    """.split()  # noqa: SIM905
)
_METHODS = frozenset(
    {it for kind in (str, bytes, dict, frozenset, tuple) for it in dir(kind) if it[0] != "_"}
    - MUTATORS
    | {"setter", "getter", "deleter", "resolve", "with_name", "joinpath"}
)


class Effects:
    """For one module. What cannot be shown to be harmless has an effect."""

    def __init__(self, module: ast.Module, imported: dict[str, str]) -> None:
        self._imported = imported  # the dotted origin of each name that an import binds
        self._functions = {it.name: it for it in module.body if isinstance(it, Function)}
        self._pure: dict[str, bool] = {}

    def origin_of(self, node: ast.AST) -> str:
        """The dotted name of something imported, else `""`."""
        root, dot, rest = dotted(node).partition(".")
        return self._imported[root] + dot + rest if root in self._imported else ""

    def is_pure(self, name: str) -> bool:
        """Whether a call of this top-level function only returns a value."""
        if name not in self._pure:
            self._pure[name] = False  # for recursion
            if function := self._functions.get(name):
                parameters = {it.arg for it in ast.walk(function.args) if isinstance(it, ast.arg)}
                own = local_names(function) - parameters
                self._pure[name] = not self.any_in(ast.walk(function), own)
        return self._pure[name]

    def any_in(self, nodes: Iterable[ast.AST], own: Set[str]) -> bool:
        """`own` names the objects that may be changed."""
        return any(self._has_effect(node, own) for node in nodes)

    def _has_effect(self, node: ast.AST, own: Set[str]) -> bool:
        if isinstance(node, ast.Call):
            return not self._is_harmless(node.func, own)
        if isinstance(node, Function | ast.ClassDef):
            called = (it.func if isinstance(it, ast.Call) else it for it in node.decorator_list)
            return not all(self._is_harmless(it, own) for it in called)
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            return dotted(node.value) not in own
        if isinstance(node, ast.AugAssign):
            return dotted(node.target) in self._imported
        return isinstance(node, ast.Global)

    def _is_harmless(self, callee: ast.AST, own: Set[str]) -> bool:
        if origin := self.origin_of(callee):
            return f"{origin}.".startswith(_LIBRARY) and not origin.endswith(".register")
        if isinstance(callee, ast.Attribute):
            is_own = callee.attr in MUTATORS and dotted(callee.value) in own
            return is_own or callee.attr in _METHODS
        name = dotted(callee)
        return self.is_pure(name) if name in self._functions else name in _BUILTINS


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in {*sys.stdlib_module_names, "typing_extensions"}
