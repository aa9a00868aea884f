import ast
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_skillforge.languages.python.splice import splice
from pytest_skillforge.languages.python.units import FileUnits
from pytest_skillforge.languages.registry import apply_edits
from pytest_skillforge.languages.units import LineEdit, Unreadable, UnusableRewrite
from pytest_skillforge.models.protocol import Reply
from pytest_skillforge.stages.synth.rewrite import edits_in
from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.syntax.sources import SourceFile

EVERY_LINE = range(10_000)

KINDS = '''\
import functools


class Box:
    @property
    def size(self):
        """The size."""
        # kept in halves
        return self._size // 2

    @size.setter
    def size(self, value):
        self._size = value * 2

    async def load(
        self, path,
    ):  # slow
        return await read(path)


if True:
    @functools.cache
    def walk(node):
        def below(child):
            yield child
        yield from below(node)
        # done


def short(): return 1
'''


def unit_of(content, dotted, executed=EVERY_LINE):
    content = content.encode() if isinstance(content, str) else content
    return FileUnits(SourceFile("m.py", content)).unit(EntityId.of("m.py", dotted), executed)


def spliced(content, dotted, reply):
    return apply_edits(edits_in(Reply(reply), [unit_of(content, dotted)]))["m.py"]


@pytest.mark.parametrize(
    ("dotted", "executed", "hidden"),
    [
        ("Box.size", {9}, ["# kept in halves", "return self._size // 2"]),
        ("Box.size", {13}, ["self._size = value * 2"]),
        ("Box.load", {18}, ["return await read(path)"]),
        ("walk.below", {25}, ["yield child"]),
        ("walk", {26}, ["def below(child):", "yield child", "yield from below(node)", "# done"]),
    ],
)
def test_each_kind_of_function_is_a_unit(dotted, executed, hidden):
    assert [line.strip() for line in unit_of(KINDS, dotted, executed).lines] == hidden


def test_a_header_ends_before_the_first_comment_of_the_body():
    assert (
        unit_of(KINDS, "Box.size", {9}).header == '@property\ndef size(self):\n    """The size."""'
    )


def test_what_did_not_run_or_has_no_lines_of_its_own_is_no_unit():
    assert unit_of(KINDS, "Box.load", {1}) is None
    assert unit_of(KINDS, "short") is None


def test_a_long_function_gives_the_block_that_ran():
    cold, hot = ("".join(f"        {name}({n})\n" for n in range(35)) for name in ("cold", "hot"))
    source = f"def long(x):\n    if x:\n{cold}    else:\n{hot}    return x\n"
    unit = unit_of(source, "long", {2, *range(39, 75)})
    assert unit.is_block
    assert [line.strip() for line in unit.lines] == [f"hot({n})" for n in range(35)]
    assert (
        b"    else:\n        warm()\n    return x\n"
        in apply_edits(edits_in(Reply("```python\nwarm()\n```"), [unit]))["m.py"]
    )


@pytest.mark.parametrize("content", [b"def f(:\n", b"# coding: nonsense\n", b"x = '\xff'\n"])
def test_a_file_that_cannot_be_read_says_so(content):
    with pytest.raises(Unreadable):
        FileUnits(SourceFile("m.py", content))


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (
            b"def f(x):\r\n",
            b"  return x\r\n",
            b"  if x:\r\n    return '\xc3\xa9'\r\n",
            b"y = 1\r\n",
        ),
        (
            b"a = 1\rdef f(x):\r\n",
            b"\treturn x\n",
            b"\tif x:\n\t\treturn '\xc3\xa9'\n",
            b"\r\ny = 1",
        ),
        (b"\xef\xbb\xbfdef f(x):\n", b" return x", b" if x:\n  return '\xc3\xa9'", b""),
        (
            b"# coding: latin-1\n# \xe9\x0c\ndef f(x):\n",
            b" return x\n",
            b" if x:\n  return '\xe9'\n",
            b"",
        ),
    ],
)
def test_every_other_byte_stays(before, old, new, after):
    reply = "```python\ndef f(x):\n    if x:\n        return 'é'\n```"
    assert spliced(before + old + after, "f", reply) == before + new + after


METHOD = 'class A:\n    def f(self):\n        """Doc."""\n        return 1\n'


@pytest.mark.parametrize(
    "reply",
    [
        "```python\ndef f(self):\n    return 2\n```",
        "Here it is:\n```\n    def f(self):\n        '''Mine.'''\n        return 2\n```\nDone.",
        "```python\nclass A:\n    def f(self): return 2\n```",
        "```python\n        return 2\n```",
        "return 2",
        "```python\ndef f(self):\n    return 2",
        "```python\ndef f(self):\n    return 2```",
        "Sure, here you go:\n\ndef f(self):\n    return 2\n\nThat should do it.",
        "```python\nreturn 2\n```\n```text\n2\n```",
        "```python\nreturn 2\n```\nUse it so:\n```python\nprint(A().f())\n```",
        "```python\ndef f(self):\n    # <<< write this >>>\n    return 2\n```",
        "```python\nimport re\n\n    def f(self):\n        return 2\n```",
        "@final\n    def f(self):\n        return 2",
        "```python\ndef f(self):\n    return 0\n```\nNo, rather:\n"
        "```python\ndef f(self):\n    return 2\n```",
        "```python\ndef f(self):\n    return 2\n```\nIt prints\n```\n>>> 2 (always\n```",
    ],
)
def test_the_usual_shapes_of_a_reply_are_read(reply):
    assert spliced(METHOD, "A.f", reply).decode() == METHOD.replace("return 1", "return 2")


def test_strings_keep_their_insides_and_imports_move_into_the_function():
    reply = "````python\nimport re\n\ndef f(self):\n    return re.escape('''a\n```\n  \n''')\n````"
    namespace = {}
    exec(spliced(METHOD, "A.f", reply), namespace)
    assert namespace["A"]().f() == "a\\\n```\\\n\\ \\ \\\n"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply("```python\ndef f(self):\n    return 2\n```", cut_off=True), "cut-off reply"),
        (Reply(" \n"), "empty reply"),
        (Reply("I cannot do that, sorry."), "syntax error"),
        (Reply("```python\ndef f(self):\n    return await x\n```"), "syntax error"),
        (Reply("```python\ndef f(self):\n    pass\n```"), "placeholder"),
        (Reply("```python\ndef f(self):\n    x = 1\n    ...\n```"), "placeholder"),
        (
            Reply("```python\ndef f(self):\n    raise NotImplementedError('todo')\n```"),
            "placeholder",
        ),
        (Reply("```python\ndef f(self):\n    ...  # <<< write this >>>\n```"), "placeholder"),
        (Reply("OK"), "placeholder"),
        (Reply("```python\ndef other(self):\n    return 2\n```"), "incomplete reply"),
    ],
)
def test_what_is_no_attempt_is_refused(reply, reason):
    with pytest.raises(UnusableRewrite) as refusal:
        edits_in(reply, [unit_of(METHOD, "A.f")])
    assert refusal.value.reason == reason


def test_functions_of_one_name_are_told_apart_by_order():
    source = "class A:\n def f(s):\n  return 1\nclass B:\n def f(s):\n  return 1\n"
    reply = "".join(f"```python\ndef f(s):\n    return {n}\n```\n" for n in (2, 3))
    edits = edits_in(Reply(reply), [unit_of(source, "A.f"), unit_of(source, "B.f")])
    assert apply_edits(edits)["m.py"].decode() == source.replace("1", "2", 1).replace("1", "3")


@pytest.mark.parametrize(
    "reply",
    [
        "class B:\n def f(s):\n  return 3\nclass A:\n def f(s):\n  return 2",
        "def f(s):\n return 2\ndef f(s):\n return 3",
    ],
)
def test_functions_of_one_name_are_told_apart_in_one_block(reply):
    source = "class A:\n def f(s):\n  return 1\nclass B:\n def f(s):\n  return 1\n"
    edits = edits_in(Reply(reply), [unit_of(source, "A.f"), unit_of(source, "B.f")])
    assert apply_edits(edits)["m.py"].decode() == source.replace("1", "2", 1).replace("1", "3")


def test_a_body_that_lost_its_first_indent_is_read():
    namespace = {}
    exec(spliced(METHOD, "A.f", "if not self:\n            return 1\n        return 2"), namespace)
    assert namespace["A"]().f() == 2


def test_only_what_a_function_needs_and_its_module_lacks_moves_into_it():
    reply = textwrap.dedent("""
        SEEN = []
        STEP = 2
        def doubled(n): return n * STEP
        def unused(): return 1 / 0
        def f(n):
            SEEN.append(n)
            total = doubled(len(SEEN))
            return total + n
        n = 100
        total = f(n)
    """)
    namespace = {}
    content = spliced("SEEN = []\ndef f(n):\n    return 0\n", "f", reply)
    exec(content, namespace)
    assert [namespace["f"](1), namespace["f"](1)] == [3, 5]
    assert b"unused" not in content


STATEMENTS = st.sampled_from(
    [
        "x = 1",
        "x = 'é'  # why",
        "# note\nx = (\n  1,\n)",
        "x = '''a\n\nb'''",
        "x = 1 + \\\n  2",
        "for _ in ():\n    pass\n\n    # last\nelse:\n    x = 1; y = 2",
        "@deco\ndef inner():\n    '''Doc.'''\n    return 1",
        "class Inner:\n    async def g(self): yield",
    ]
)


@st.composite
def sources(draw):
    doc = draw(st.sampled_from(["", "'''Doc.\n\nMore.'''\n"]))
    body = doc + "\n".join(draw(st.lists(STATEMENTS, min_size=1, max_size=4)))
    indent = draw(st.sampled_from(["  ", "    ", "\t"]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "latin-1"]))
    text = "# coding: latin-1\n" * (encoding == "latin-1") + "def f():\n"
    text += textwrap.indent(body, indent) + draw(st.sampled_from(["", "\n", "\n\n\x0c\nz = 1\n"]))
    ends = st.sampled_from(draw(st.sampled_from([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])))
    return "".join(draw(ends) if it == "\n" else it for it in text).encode(encoding)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(sources())
def test_masking_then_restoring_is_the_identity(content):
    unit = unit_of(content, "f")
    masked = splice(unit.source, [LineEdit(*unit.hidden, (f"{unit.indent}...",) * len(unit.lines))])
    body = ast.parse(masked).body[0].body
    assert all(isinstance(node.value, ast.Constant) for node in body)
    assert splice(unit.source, [LineEdit(*unit.hidden, tuple(unit.lines))]) == content


PIECES = [
    "```",
    "```python\n",
    "\n",
    "    ",
    "def f(self):",
    "return 2",
    "'''",
    "(",
    "\0",
    "\r",
    "#",
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join))
def test_any_reply_is_spliced_into_valid_code_or_refused(reply):
    try:
        content = spliced(METHOD, "A.f", reply)
    except UnusableRewrite:
        return
    assert ast.parse(content).body[0].name == "A"
