"""Reading JSON without `import json`, which costs half an interpreter's start through `re`."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Options:
    strict = False
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(text: str) -> "Any":
    try:
        from _json import make_scanner

        value, end = make_scanner(_Options)(text, 0)  # type: ignore[arg-type]
        if not text[end:].strip():
            return value
    except Exception:
        pass  # The real parser either copes or raises the proper error.
    import json

    return json.loads(text, strict=False)
