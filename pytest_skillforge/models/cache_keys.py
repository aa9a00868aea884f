"""Cache keys for stored replies and attempts. A refactoring must not change them."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

from pytest_skillforge.models import legacy_cache_keys


def schema_key(schema: Mapping[str, Any] | None) -> str:
    """A key for a schema that does not depend on its class names and docstrings."""
    shape = _shape(schema)
    released = (text for text in legacy_cache_keys.SCHEMAS if _shape(json.loads(text)) == shape)
    return next(released, json.dumps(shape, sort_keys=True))


def settings_key(settings: object, always: str, *sections: type) -> str:
    """A key of the settings in `always`, and any other of `sections` not at its default.

    A new setting thus keeps finished work, provided its default is the earlier behaviour.
    """
    fields = (field for section in sections for field in dataclasses.fields(section))
    changed = sorted(it.name for it in fields if getattr(settings, it.name) != it.default)
    return repr({name: getattr(settings, name) for name in (*always.split(), *changed)})


def _shape(schema: Mapping[str, Any] | None) -> Any:
    """The schema without titles and docstrings, and with each class inlined."""
    classes = {f"#/$defs/{name}": it for name, it in (schema or {}).get("$defs", {}).items()}

    def walk(node: Any, inside: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [walk(item, inside) for item in node]
        if not isinstance(node, Mapping):
            return node
        # A field may be called "title" too, but its value is then a schema.
        labels = ("title", "description") if "properties" in node or "enum" in node else ("title",)
        shape = {
            key: walk(value, inside)
            for key, value in node.items()
            if key != "$defs" and not (key in labels and isinstance(value, str))
        }
        if (name := node.get("$ref")) in classes:
            is_cycle = name in inside
            shape["$ref"] = inside.index(name) if is_cycle else walk(classes[name], (*inside, name))
        return shape

    return walk(schema, ())
