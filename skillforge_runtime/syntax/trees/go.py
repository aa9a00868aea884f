"""Go's definitions and tokens."""

from tree_sitter import Node

from skillforge_runtime.syntax.trees.grammar import Binding, Grammar, field_text, parts_of, text_of

_TYPES = frozenset({"type_spec", "type_alias"})
_ASSIGNMENTS = ("var_spec", "short_var_declaration", "assignment_statement")
_AROUND_A_VALUE = ("literal_element", "parenthesized_expression", "unary_expression")
_COLLECTIONS = ("literal_value", "composite_literal")


def receiver_of(method: Node) -> tuple[str, str]:
    """The receiver's name and its type's, without `*` and type parameters. Empty if it has none."""
    receivers = method.child_by_field_name("receiver")
    for receiver in parts_of(receivers) if receivers else ():
        return field_text(receiver, "name"), field_text(receiver, "type").split("[")[0].strip(
            "(*) "
        )
    return "", ""


def _binding(node: Node, in_function: bool) -> Binding | None:
    if node.type == "func_literal":
        return _closure(node, in_function)
    name = field_text(node, "name")
    if node.type in _TYPES:
        return Binding(name, "class", _with_keyword(node))
    owner = receiver_of(node)[1]
    return Binding(f"{owner}.{name}" if owner else name, "function", node)


def _closure(function: Node, in_function: bool) -> Binding | None:
    """By its variable, and in a package's variable also by its keys: `rootCmd.Run`."""
    keys: list[str] = []
    node, outer = function, None
    while parent := node.parent:
        if parent.type == "expression_list" and (statement := parent.parent):
            if not (variable := _variable(statement, parts_of(parent).index(node))):
                return None
            name = ".".join([variable, *keys])
            return Binding(name, "function", outer or _with_keyword(statement))
        if in_function:
            return None
        if parent.type == "keyed_element":
            key = text_of(parts_of(parent)[0]).strip('"').rpartition(".")[2]
            if not key.replace("-", "_").isidentifier():
                return None
            keys, outer = [key, *keys], outer or parent
        elif parent.type in _COLLECTIONS:
            if not keys:
                return None
        elif parent.type not in (*_AROUND_A_VALUE, "argument_list", "call_expression"):
            return None
        node = parent
    return None


def _variable(statement: Node, position: int) -> str:
    if statement.type not in _ASSIGNMENTS:
        return ""
    left = statement.child_by_field_name("left")
    targets = parts_of(left) if left else statement.children_by_field_name("name")
    names = [text_of(it).rpartition(".")[2] for it in targets if it.is_named]
    return next((it for it in names[position:][:1] if it.isidentifier() and it != "_"), "")


def _with_keyword(spec: Node) -> Node:
    """With `type` or `var`, unless it is one of a group."""
    parent = spec.parent
    is_alone = parent and parent.type.endswith("_declaration") and parent.children[1] == spec
    return parent if parent and is_alone else spec


def _words(token: Node, parent: Node) -> list[str]:
    text = text_of(token)
    if token.type.endswith("string_literal"):
        return [f"'{text[1:-1]}"]
    if token.type in ("int_literal", "float_literal", "imaginary_literal"):
        return [text.lower()]
    return [] if token.type in ("(", ")") and parent.type == "parameter_list" else [text]


def _is_idle(node: Node, parent: Node) -> bool:
    return node.type == "import_declaration"


GO = Grammar(
    functions=frozenset({"function_declaration", "method_declaration", "func_literal"}),
    types=_TYPES,
    namespaces=frozenset(),
    blocks=frozenset({"source_file", "block", "statement_list", "field_declaration_list"}),
    literals=frozenset({"interpreted_string_literal", "raw_string_literal"}),
    operations=frozenset({"binary_expression", "unary_expression"}),
    binding=_binding,
    words=_words,
    is_idle=_is_idle,
)
