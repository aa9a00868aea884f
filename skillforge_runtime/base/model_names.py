"""One model goes by several names, depending on who serves it."""

import functools

# Named, since Ollama's `qwen3:8b` has the same shape as `provider:model`.
_PROVIDERS = (
    "anthropic|azure|bedrock|cerebras|cohere|deepseek|fireworks|google|grok|groq|huggingface|"
    "litellm|mistralai|moonshotai|ollama|openai|openrouter|together|vercel|xai"
)
_SERVICES = "ai|chat|cloud|converse|genai|gla|openai|responses|vertex|vertexai"
_DECORATIONS = (
    r"\[\w+\]$",  # a context size: claude-sonnet-4-5[1m]
    rf"^(?:{_PROVIDERS})(?:[-_](?:{_SERVICES}))?:",
    r"-v\d+:\d+$",  # Bedrock's revision
    r"^(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|cohere|openai|qwen)\.",
    r"[-:@](?:latest|free)$",
    r"\.gguf$",
    r"-(?:0[1-9]|1[0-2])-20\d\d$",
    r"[-@_](?:20\d\d-?[01]\d-?[0-3]\d|(?:0[1-9]|1[0-2])-?[0-3]\d|2\d(?:0[1-9]|1[0-2]))$",
)


def same_model(a: str | None, b: str | None) -> bool:
    """Whether two names mean one model, ignoring provider, date, case and punctuation."""
    if not a or not b:
        return False
    return a == b or model_key(a) == model_key(b)


@functools.lru_cache(maxsize=256)
def model_key(name: str) -> str:
    """A key that is the same for every name of one model."""
    import re

    key = name.strip().lower().rstrip("/").rpartition("/")[2]
    for decoration in _DECORATIONS:
        key = re.sub(decoration, "", key) or key
    key = re.sub(r"[\s._:-]+", "-", key)
    # Hosts differ on the order of Claude's family and version, and Bedrock adds a revision.
    key = re.sub(r"^claude-(\d(?:-\d)?)-(haiku|sonnet|opus)", r"claude-\2-\1", key)
    return re.sub(r"^(claude-\D+\d.*)-v\d$", r"\1", key)
