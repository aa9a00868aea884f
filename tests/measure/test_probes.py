import codecs
import inspect
import textwrap

import pytest

from pytest_skillforge.languages.probes import TRIPWIRE_MESSAGE
from pytest_skillforge.languages.python.probes import PythonProbes

EVERY_LINE = range(100_000)


def probes_in(path, source, executed):
    file = PythonProbes(path, source)
    return [probe for entity in file.functions for probe in file.probes(entity, executed)]


def source_of(text):
    return textwrap.dedent(text).lstrip("\n").encode()


def load(source):
    namespace = {}
    exec(compile(source, "m.py", "exec"), namespace)
    return namespace["f"]


def probed(source, description):
    [probe] = [it for it in probes_in("m.py", source, EVERY_LINE) if it.description == description]
    return load(probe.apply(source))


DECIDING = source_of("""
    def f(word, seen, strict=False):
        word = word.strip()
        if word == "skip" or word == "pass":
            return "skipped"
        if word.isupper() and strict:
            return "shouted"
        seen["last"] = word
        seen["all"].append(word)
        try:
            return dict(number=int(word), strict=strict)
        except ValueError:
            return "word"
""")


def stored(word):
    return {"last": word, "all": [word]}


@pytest.mark.parametrize(
    ("description", "word", "result", "seen"),
    [
        ("`word = word.strip()`", " skip", "word", stored(" skip")),
        ('the branch for `word == "skip" or word == "pass"`', "skip", "word", stored("skip")),
        ('the condition `word == "pass"`', "pass", "word", stored("pass")),
        ('the condition `word == "pass"`', "skip", "skipped", {"all": []}),
        ("the condition `strict`", "HEY", "shouted", {"all": []}),
        ('`seen["last"] = word`', "a", "word", {"all": ["a"]}),
        ('`seen["all"].append(word)`', "a", "word", {"last": "a", "all": []}),
        ("passing `strict=strict` to `dict`", "1", {"number": 1}, stored("1")),
    ],
)
def test_a_probe_switches_off_one_decision(description, word, result, seen):
    state = {"all": []}
    assert probed(DECIDING, description)(word, state) == result
    assert state == seen


def test_a_handler_no_longer_catches():
    with pytest.raises(ValueError, match="invalid literal"):
        probed(DECIDING, "the handler for `ValueError`")("a", {"all": []})


def test_a_condition_keeps_its_effects():
    source = source_of("""
        def f(items):
            if (last := items.pop()):
                return "taken"
            return last
    """)
    assert probed(source, "the branch for `last := items.pop()`")([1, 2]) == 2


def test_only_decisions_that_ran_are_probed():
    assert [it.kind for it in probes_in("m.py", DECIDING, {2, 3})] == ["step"]


def test_logging_and_plain_assignments_are_no_decisions():
    source = source_of("""
        class C:
            def __init__(self, a):
                self._log.info("made")
                self.a = a
                b = a + 1
    """)
    assert probes_in("m.py", source, EVERY_LINE) == []


def test_a_branch_on_the_line_of_its_condition_is_not_known_to_be_taken():
    [probe] = probes_in("m.py", b"def f(a):\n    if a: return 1\n", EVERY_LINE)
    assert not probe.taken


def test_what_a_while_loop_needs_to_end_is_marked():
    source = source_of("""
        def f(n):
            while True:
                n -= 1
                if n < 0:
                    break
            n += 1
    """)
    assert [it.may_hang for it in probes_in("m.py", source, EVERY_LINE)] == [True, True, False]


def test_every_kind_of_function_is_probed_under_its_own_name():
    source = source_of("""
        @dataclass
        class C:
            @property
            def a(self):
                self.read()
            @a.setter
            def a(self, value):
                self.write()
            async def b(self):
                def inner():
                    self.deep()
                await self.wait()
    """)
    assert [(it.entity, it.key) for it in probes_in("m.py", source, EVERY_LINE)] == [
        ("m.py::C.a", "call-1"),
        ("m.py::C.a", "call-2"),
        ("m.py::C.b", "call-1"),
        ("m.py::C.b.inner", "call-1"),
    ]


AWKWARD = (
    'def f(d):\n\t"é"; d["é"] = (  # é\n\t\t"ü"\n\t)\n\tif "é" in d and \\\n\t\td: d.clear()\n'
    '\treturn "é"'
)


@pytest.mark.parametrize(
    "source",
    [
        AWKWARD.encode(),
        AWKWARD.replace("\n", "\r\n").encode(),
        AWKWARD.replace("\n", "\r", 1).replace("\n", "\r\n", 1).encode(),
        codecs.BOM_UTF8 + AWKWARD.encode(),
        codecs.BOM_UTF8 + b"def f(d): d['\xc3\xa9'] = 1; return '\xc3\xa9'",
        b"# coding: latin-1\n" + AWKWARD.encode("latin-1"),
        b"\x0c\n" + AWKWARD.encode(),
    ],
    ids=["utf-8", "crlf", "mixed", "bom", "bom-line-one", "latin-1", "form-feed"],
)
def test_encodings_and_line_ends_survive(source):
    probes = probes_in("m.py", source, EVERY_LINE)
    assert probes[0].kind == "write"
    assert source[probes[0].start :].startswith(b"d[")
    for probe in probes:
        changed = probe.apply(source)
        assert load(changed)({}) == "é"
        for line_end in (b"\r", b"\n"):
            assert changed.count(line_end) == source.count(line_end)


def test_every_probe_of_a_real_module_compiles_with_its_lines_in_place():
    source = inspect.getsource(textwrap).encode()
    probes = probes_in("textwrap.py", source, EVERY_LINE)
    assert len(probes) > 30
    for probe in probes:
        changed = probe.apply(source)
        compile(changed, "textwrap.py", "exec")
        assert changed != source
        assert changed.count(b"\n") == source.count(b"\n")


def test_source_that_does_not_parse_has_no_probes():
    assert probes_in("m.py", b"def f(:\n", EVERY_LINE) == []


def test_a_tripwire_passes_handlers_and_leaves_a_generator_a_generator():
    source = source_of("""
        def f():
            "Doc."
            try:
                yield 1
            except Exception:
                pass
    """)
    generator = load(PythonProbes("m.py", source).tripwire("m.py::f", EVERY_LINE).apply(source))()
    with pytest.raises(BaseException, match=TRIPWIRE_MESSAGE):
        next(generator)
