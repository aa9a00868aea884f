"""The calls and attribute reads in Python functions."""

import ast
from collections.abc import Iterator

from pytest_skillforge.languages.protocol import Use
from pytest_skillforge.languages.python.nodes import definitions_in, own_nodes
from skillforge_runtime.syntax import SourceFile

_BUILT_IN_METHODS = frozenset(it for kind in (str, list, dict, set) for it in dir(kind))


def uses_in(file: SourceFile) -> Iterator[Use]:
    for entity, function in definitions_in(file):
        for node in () if isinstance(function, ast.ClassDef) else own_nodes(function):
            match node:
                case ast.Call(func=ast.Attribute(attr=name)) if name in _BUILT_IN_METHODS:
                    pass
                case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                    yield Use(entity, node.lineno, "call", name)
                case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Load()):
                    yield Use(entity, node.lineno, "read", name)
