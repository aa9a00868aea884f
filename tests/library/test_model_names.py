import pytest

from skillforge_runtime.base.model_names import same_model


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("gpt-5-mini", "openai/gpt-5-mini"),
        ("gpt-5-mini", "openai:gpt-5-mini"),
        ("gpt-5-mini", " GPT-5-Mini-2025-08-07"),
        ("gpt-5-mini", "openai-responses:gpt-5-mini"),
        ("gpt-5-mini", "azure_openai:gpt-5-mini"),
        ("gemini-2.5-pro", "google-gla:gemini-2.5-pro"),
        ("grok-4", "xai:grok-4"),
        ("command-r", "command-r-08-2024"),
        ("claude-opus-4-6", "bedrock:jp.anthropic.claude-opus-4-6-v1"),
        ("claude-sonnet-4-5", "claude-4.5-sonnet"),
        ("gpt-4", "gpt-4-0613"),
        ("claude-sonnet-4-5", "claude-sonnet-4-5-20250929[1m]"),
        ("claude-sonnet-4-5", "openrouter/anthropic/claude-sonnet-4.5"),
        ("claude-sonnet-4-5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
        ("claude-sonnet-4-5", "vertex_ai/claude-sonnet-4-5@20250929"),
        ("gemini-2.5-pro", "models/gemini-2.5-pro"),
        ("deepseek-v3.2", "deepseek-ai/DeepSeek-V3.2"),
        ("qwen3", "ollama/qwen3:latest"),
        ("mistral-large-latest", "mistral-large-2411"),
    ],
)
def test_names_of_one_model(a, b):
    assert same_model(a, b)
    assert same_model(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("gpt-5", "gpt-5-mini"),
        ("gpt-5", "gpt-5.1"),
        ("gpt-4", "gpt-4o"),
        ("claude-sonnet-4", "claude-sonnet-4-5"),
        ("deepseek-v3", "deepseek-v3.2"),
        ("deepseek-v2", "deepseek-v3"),
        ("qwen3:8b", "qwen3:32b"),
        ("qwen3:8b", "llama3:8b"),
        ("deepseek:7b", "7b-chat"),
        ("gpt-5", None),
        (None, None),
    ],
)
def test_names_of_different_models(a, b):
    assert not same_model(a, b)
