"""One model goes by several names, depending on who serves it."""

import functools

_DECORATIONS = (
    r"\[\w+\]$",  # a context size: claude-sonnet-4-5[1m]
    r"^(?:(?:us|eu|apac|global)\.)?(?:anthropic|amazon|meta|mistral|cohere|openai|qwen)\.",
    r"^(?:openai|anthropic|azure|google(?:[-_]\w+)?|bedrock|groq|ollama|openrouter|deepseek):",
    r"-v\d+:\d+$",  # Bedrock's revision
    r"[-:@](?:latest|free)$",
    r"\.gguf$",
    r"[-@_](?:20\d\d-?[01]\d-?[0-3]\d|(?:0[1-9]|1[0-2])-?[0-3]\d|2\d(?:0[1-9]|1[0-2]))$",
)


def same_model(a: str | None, b: str | None) -> bool:
    """Provider prefixes, dated suffixes, case and punctuation aside. Sizes and versions count."""
    if not a or not b:
        return False
    return a == b or model_key(a) == model_key(b)


@functools.lru_cache(maxsize=256)
def model_key(name: str) -> str:
    """The same for every name of one model."""
    import re

    key = name.strip().lower().rstrip("/").rpartition("/")[2]
    for decoration in _DECORATIONS:
        key = re.sub(decoration, "", key) or key
    return re.sub(r"[\s._:-]+", "-", key)
