"""Keeping long text within a prompt's means."""


def excerpt(text: str, limit: int) -> str:
    """The start and the end, with a mark between them."""
    text = text.strip("\n").rstrip()
    if len(text) <= limit:
        return text
    head, tail = limit * 2 // 3, limit // 3
    return f"{text[:head]} [... {len(text) - head - tail} characters cut ...] {text[-tail:]}"
