"""The definitions and tokens of JavaScript and TypeScript."""

import re

from tree_sitter import Node

from skillforge_runtime.syntax.trees.grammar import (
    Binding,
    Grammar,
    Kind,
    field_text,
    parts_of,
    text_of,
)

_EXPRESSIONS = frozenset({"arrow_function", "function_expression", "generator_function", "class"})
_METHODS = frozenset({"method_definition", "method_signature", "abstract_method_signature"})
_DECLARED = {"function_declaration", "generator_function_declaration", "function_signature"}
_CLASSES = {"class", "class_declaration", "abstract_class_declaration"}
_TYPES = frozenset(
    {*_CLASSES, "interface_declaration", "type_alias_declaration", "enum_declaration"}
)
# They leave the value as it is.
WRAPPERS = frozenset(
    {"parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"}
)
FIELDS = frozenset({"field_definition", "public_field_definition"})
_KEYED = {"pair", "pair_pattern", "property_signature", "enum_assignment", "enum_body"}
_DECLARATIONS = ("lexical_declaration", "variable_declaration")
_PREFIXES = ("export_statement", "ambient_declaration", "expression_statement")
_NAME = re.compile(r"#?[\w$-]+(\.#?[\w$]+)*")
_EXPORTS = re.compile(r"^(module\.)?exports(\.|$)|^(this|globalThis|window)\.")


def key_of(member: Node) -> str:
    """The name of a method, field or pair. Empty where it is no plain name."""
    key = next(filter(None, map(member.child_by_field_name, ("name", "key", "property"))), None)
    name = text_of(key).strip("[]'\"")
    return name if _NAME.fullmatch(name) else ""


def _binding(node: Node, in_function: bool) -> Binding | None:
    kind: Kind = "class" if node.type in _TYPES else "function"
    name, parent = key_of(node), node.parent
    if node.type in _METHODS:
        if not (name and parent and parent.type in ("object", "class_body")):
            return None
        owner = _holder(parent, in_function) if parent.type == "object" else None
        return Binding(f"{owner[0]}.{name}".lstrip(".") if owner else name, kind, node)
    if node.type not in _EXPRESSIONS:
        return Binding(name, kind, _statement_of(node))
    value = node if in_function else _with_calls(node)
    holder = _holder(value, in_function)
    if not holder or (in_function and holder[1].type == "pair" and not _has_block(node)):
        return Binding(name, kind, node) if name else None
    bound, outer = holder
    return Binding((name or "default") if bound in ("", "default") else bound, kind, outer)


def _with_calls(function: Node) -> Node:
    """The outermost call that wraps it, as `memo(forwardRef(() => ...))` does."""
    node = function
    while (arguments := node.parent) and arguments.type == "arguments" and arguments.parent:
        callee = field_text(arguments.parent, "function")
        if sum(it.type in _EXPRESSIONS for it in arguments.named_children) > 1 or not (
            _has_block(function) or callee.removeprefix("React.").isidentifier()
        ):
            break
        node = arguments.parent
    return node


def _holder(value: Node, in_function: bool) -> tuple[str, Node] | None:
    """The dotted name that a value is given, and where. It is empty for `module.exports`."""
    while (parent := value.parent) and parent.type in WRAPPERS:
        value = parent
    if parent is None:
        return None
    if parent.type == "export_statement":
        return "default", parent
    if parent.type == "variable_declarator" or parent.type in FIELDS:
        is_named = parent.type in FIELDS or parent.named_children[0].type == "identifier"
        return (key_of(parent), _statement_of(parent)) if is_named and key_of(parent) else None
    if parent.type == "pair" and parent.parent and (key := key_of(parent)):
        owner = _holder(parent.parent, in_function)
        return f"{owner[0]}.{key}".lstrip(".") if owner else key, parent
    if parent.type == "assignment_expression":
        name = _assigned(field_text(parent, "left"))
        return None if name is None else (name, _statement_of(parent))
    if parent.type == "arguments" and value.type == "object" and (call := parent.parent):
        target = parts_of(parent)[0]
        if field_text(call, "function") == "Object.assign" and target.type != "object":
            name = _assigned(text_of(target))
            return None if name is None else (name, call)
        return None if in_function else _holder(call, in_function)
    return None


def _assigned(target: str) -> str | None:
    dotted = re.sub(r"""\[['"]?([\w$.]+)['"]?\]""", r".\1", "".join(target.split()))
    name = _EXPORTS.sub("", re.sub(r"\.prototype\b", "", dotted))
    return name if not name or _NAME.fullmatch(name) else None


def _statement_of(node: Node) -> Node:
    while (parent := node.parent) and (
        parent.type in _PREFIXES
        or (parent.type == node.type == "assignment_expression")
        or (parent.type in _DECLARATIONS and len(parts_of(parent)) == 1)
    ):
        node = parent
    return node


def _has_block(function: Node) -> bool:
    body = function.child_by_field_name("body")
    return body is not None and body.type in ("statement_block", "class_body")


def _words(token: Node, parent: Node) -> list[str]:
    kind, text = token.type, text_of(token)
    if kind == "string" and token.is_named:  # and not the name of the type
        text = re.sub(r"""\\(['"])|(\\.)""", r"\1\2", text[1:-1])
        if parent.type == "jsx_attribute":
            text = text.replace("&quot;", '"').replace("&apos;", "'")
        is_keyed = parent.type in _KEYED or parent.type in FIELDS or parent.type in _METHODS
        is_key = is_keyed and token != parent.child_by_field_name("value")
        return [text if is_key else f"'{text}"]
    if kind == "number":
        return [_number(text.lower())]
    if kind == "string_fragment":  # of a template; Prettier lays out the CSS or HTML in one
        return ["`" + "".join(text.replace(";", "").split())] if text.strip("; \t\n") else []
    if kind == "jsx_text":
        return text.split()
    return ["".join(sorted(text)) if kind == "regex_flags" else text]


def _number(text: str) -> str:
    try:
        return repr(float(text)).removesuffix(".0")
    except ValueError:
        return text


def _is_idle(node: Node, parent: Node) -> bool:
    kind, around = node.type, parent.type
    if kind in ("(", ")"):
        return around in ("formal_parameters", "decorator")
    if kind == ",":
        return around in ("object_type", "interface_body")
    if kind in ("|", "&"):
        return node.start_byte == parent.start_byte
    if kind == "arguments":
        return around == "new_expression" and not parts_of(node)
    if kind == "jsx_expression":
        return text_of(node)[1:-1].strip() in ('" "', "' '")
    return kind == "export"  # it says nothing of what the code does


JAVASCRIPT = Grammar(
    functions=(_EXPRESSIONS | _METHODS | _DECLARED) - _CLASSES,
    types=_TYPES,
    namespaces=frozenset({"internal_module", "module"}),
    blocks=frozenset({"program", "statement_block", "class_body", "interface_body"}),
    literals=frozenset({"string"}),
    operations=frozenset(
        {"binary_expression", "ternary_expression", "unary_expression", "await_expression"}
        | {"assignment_expression", "union_type", "intersection_type"}
    ),
    binding=_binding,
    words=_words,
    is_idle=_is_idle,
)
