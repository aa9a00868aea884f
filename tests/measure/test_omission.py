import textwrap

import pytest

from pytest_skillforge.languages.python.omission import omit
from pytest_skillforge.languages.python.probes import PythonProbes
from skillforge_runtime.base.ids import EntityId


def function(body):
    return f"def f():\n{textwrap.indent(body, '    ')}\n".encode()


def omitted(source, quoted):
    probes = PythonProbes("m.py", source).probes(EntityId("m.py::f"), range(100))
    return omit(next(it for it in probes if quoted in it.description), source)


@pytest.mark.parametrize(
    ("before", "quoted", "after"),
    [
        ("# Why.\nif a:\n    return 1\nreturn 2", "for `a`", "return 2"),
        ("if a:\n    return 1", "for `a`", "pass"),
        ("if a:\n    x = 1\nelse:\n    x = 2\n    y = 3", "for `a`", "x = 2\ny = 3"),
        ("if a:\n    x = 1\nelif b:\n    x = 2", "for `a`", "if b:\n    x = 2"),
        ("if a: x = 1\nelif b: x = 2\nelse: x = 3", "`b`", "if a: x = 1\nelse: x = 3"),
        ("if a and b and c:\n    x = 1", "the condition `b", "if a and c:\n    x = 1"),
        ("if (a\n    or b):\n    x = 1", "condition `b`", "if (a):\n    x = 1"),
        ("try:\n    x = 1\nexcept A:\n    x = 2\nelse:\n    y = 1", "for `A`", "x = 1\ny = 1"),
        ("try: x = 1\nexcept A: x = 2\nexcept B: x = 3", "for `A`", "try: x = 1\nexcept B: x = 3"),
        (
            "try:\n    x = 1\nexcept A:\n    x = 2\nfinally:\n    y = 1",
            "for `A`",
            "try:\n    x = 1\nfinally:\n    y = 1",
        ),
        ("a.b = 1  # why\nreturn a", "a.b = 1", "return a"),
        ("a.sort()\nreturn a", "a.sort()", "return a"),
        ("return g(a, b=b)", "b=b", "return g(a)"),
        ("return g(\n    a=a,\n    b=b,\n)", "b=b", "return g(\n    a=a,\n)"),
        (
            "match a:\n    case 1 if b: x = 1\n    case _: x = 2",
            "`b`",
            "match a:\n    case _: x = 2",
        ),
    ],
)
def test_the_decision_is_simply_absent(before, quoted, after):
    assert omitted(function(before), quoted) == function(after)


def test_other_bytes_stay_whatever_the_line_ends():
    source = b"# coding: latin-1\r\n# \xe9\rdef f(a):\r\n    a.sort()\n    return a"
    changed = omitted(source, "sort")
    assert changed.startswith(b"# coding: latin-1\r\n# \xe9\rdef f(a):\r\n")
    namespace = {}
    exec(changed, namespace)
    assert namespace["f"]([2, 1]) == [2, 1]
