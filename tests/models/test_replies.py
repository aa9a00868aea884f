"""Code blocks and JSON objects in replies."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from pytest_skillforge.base.code_blocks import fenced_blocks
from pytest_skillforge.models.backend import TemporaryFault
from pytest_skillforge.models.completions import read_completion
from pytest_skillforge.models.http_errors import HttpError
from pytest_skillforge.models.protocol import Reply
from pytest_skillforge.models.responses import read_response
from pytest_skillforge.models.structured import UnusableReply, ask_for, read_reply
from pytest_skillforge.stages.repair.actions import Action, action_in
from support.model_server import cut_off, in_turn, question

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

PIECES = ["```", "````", "~~~", "bash", "python", "\n", "\r\n", " ", "\t", '"""', "'", '"', "\\"]
PIECES += ["<<", "EOF", "#", "{", "}", "[", '"names"', ":", "SUBMIT", "\0", "\\ud83d"]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join)
fenced_lines = st.lists(st.sampled_from(["```", "```python", "````", "text", "", "  ```"]))
FIELDS = ["choices", "message", "content", "text", "usage", "prompt_tokens", "error", "code"]
any_json = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=8,
)


class Choice(BaseModel):
    names: list[str]


def code_blocks(text):
    return [block.code for block in fenced_blocks(text)]


@pytest.mark.parametrize(
    "text, blocks",
    [
        ("Here:\n```python\nx = 1\n```\nDone.", ["x = 1\n"]),
        ("```\na\n```\nor\n~~~py\nb\n~~~", ["a\n", "b\n"]),
        ("```python\r\nx = 1\r\n```\r\n", ["x = 1\n"]),
        ('```python\nfence = "```"\n```', ['fence = "```"\n']),
        ('```python\nx = """\n```\nin\n```\n"""\n```', ['x = """\n```\nin\n```\n"""\n']),
        ("```python\nx = '\"\"\"'  # '''\n```\n```\ny\n```", ["x = '\"\"\"'  # '''\n", "y\n"]),
        ("````markdown\n```python\nx\n```\n````", ["```python\nx\n```\n"]),
        ("```python\n    return 1\n```", ["    return 1\n"]),
        ("1. Do:\n   ```python\n   if x:\n       y\n   ```", ["if x:\n    y\n"]),
        ("Like so: ```python\nx\n```", ["x\n"]),
        ("Use ```x``` inline.\n```\ny\n```", ["y\n"]),
        ("```bash\ncat <<'EOF'\n```\nit's\nEOF\n```", ["cat <<'EOF'\n```\nit's\nEOF\n"]),
        ("```bash\nls # it's\n```\nit's\n```sh\npwd\n```", ["ls # it's\n", "pwd\n"]),
        ("```bash\necho 'unclosed\n```", ["echo 'unclosed\n"]),
        ("```python\nnever closed", []),
        ("no code", []),
    ],
)
def test_code_blocks(text, blocks):
    assert code_blocks(text) == blocks


@seeded
@given(noise)
def test_any_text_survives_a_longer_fence(text):
    code = text.replace("\r", "") + "\n"
    fence = "`" * (code.count("`") + 3)
    assert code_blocks(f"Prose.\n{fence}python\n{code}{fence}\nMore.") == [code]


@seeded
@given(fenced_lines, st.sampled_from([("python", "x = '''", "'''"), ("bash", "cat <<E", "E")]))
def test_fences_inside_a_string_or_here_document_end_nothing(lines, quoting):
    language, start, end = quoting
    code = "\n".join([start, *lines, end, ""])
    assert code_blocks(f"```{language}\n{code}```\nThat's all.") == [code]


@seeded
@given(noise)
def test_no_reply_makes_a_parser_raise(text):
    assert all(block.endswith("\n") for block in code_blocks(text) if block)
    action = action_in(Reply(text))
    assert not isinstance(action, Action) or (action.command and "\0" not in action.command)
    with contextlib.suppress(UnusableReply):
        assert isinstance(read_reply(Reply(text), Choice), Choice)


@seeded
@given(any_json, any_json)
def test_no_answer_of_a_server_makes_its_reader_raise(body, part):
    for answer in (body, {"choices": [{"message": {"content": part}}], "usage": body}):
        with contextlib.suppress(TemporaryFault, HttpError):
            assert read_completion(question(), json.dumps(answer).encode()).usage.tokens > 0
    output = [part, {"type": "message", "content": part}]
    for answer in (body, {"output": output, "usage": body}, {"output": [], "status": part}):
        with contextlib.suppress(TemporaryFault, HttpError):
            assert read_response(question(), json.dumps(answer).encode()).usage.tokens > 0


@seeded
@given(st.lists(noise, max_size=3))
def test_any_object_is_found_amid_prose(names):
    text = f"Use {{braces}}:\n```json\n{json.dumps({'names': names})}\n```\nDone }}"
    assert read_reply(Reply(text), Choice).names == names


@pytest.mark.parametrize(
    "text, names",
    [
        ('For example {"names": ["x"]}. Mine: {"names": ["a"]}', ["a"]),
        ('{"names": ["a"]} and a note {"why": 1}', ["a"]),
        ('{"names": ["two\nlines"]}', ["two\nlines"]),
        ('{"names": [...]} becomes {"names": []}', []),
    ],
)
def test_the_answer_is_told_from_other_objects(text, names):
    assert read_reply(Reply(text), Choice).names == names


def test_a_part_of_a_broken_object_is_no_answer():
    with pytest.raises(UnusableReply):
        read_reply(Reply('{"a": oops, "b": {"names": []}}'), Choice)


@pytest.mark.parametrize(
    "bad, feedback",
    [
        ("", "empty"),
        (cut_off('{"names": ["a"]}'), "cut off"),
        ("I choose a.", "no valid JSON"),
        ('{"names": "a"}', "names: Input should be a valid array"),
        ('{"names": ["ghost"]}', "There is no ghost."),
    ],
)
def test_each_kind_of_bad_reply_gets_its_own_correction(serve, bad, feedback):
    model, server = serve(in_turn(bad, '{"names": ["a"]}'))

    def check(choice):
        return "There is no ghost." if "ghost" in choice.names else None

    assert ask_for(model, question(), Choice, check) == Choice(names=["a"])
    first, second = server.requests
    assert first.body["response_format"]["json_schema"]["schema"] == Choice.model_json_schema()
    assert feedback in second.messages[-1]["content"]


def test_there_is_one_correction_only(serve):
    model, server = serve(in_turn("no"))
    assert ask_for(model, question(), Choice) is None
    assert len(server.requests) == 2
