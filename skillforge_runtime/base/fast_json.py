"""JSON without `import json`, which costs half an interpreter's start through `re`."""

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


def read_json(path: str) -> "Any":
    with open(path, "rb") as file:
        return loads(file.read().decode())


def dumps(value: object) -> str:
    """Sets become sorted lists."""
    try:
        from _json import encode_basestring_ascii, make_encoder

        options = (None, ": ", ", ", False, False, True)
        return "".join(make_encoder(None, sorted, encode_basestring_ascii, *options)(value, 0))
    except Exception:
        import json

        return json.dumps(value, default=sorted)
