"""What every `Syntax` must do. To test another language, add one entry to `SAMPLES`."""

from typing import NamedTuple

import pytest

from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.codemap.definitions import definitions_in
from skillforge_runtime.skills.freshness import FreshnessChecker
from skillforge_runtime.skills.skill import Skill
from skillforge_runtime.skills.validation import is_entity_name
from skillforge_runtime.syntax import syntax_of
from skillforge_runtime.syntax.fingerprint import fingerprint_of


class Sample(NamedTuple):
    path: str
    source: bytes
    name: str  # of a function in the source
    logic: tuple[bytes, bytes]  # a replacement that changes what that function does
    layout: tuple[bytes, bytes]  # one that changes only layout or comments
    good_names: list[str]
    bad_names: list[str]
    entities: tuple[tuple[str, str, int, int, int], ...] = ()  # name, kind, first, body, last
    syntax_error: bytes = b""  # to append
    test_path: str = ""


SAMPLES = {
    "python": Sample(
        path="a.py",
        source="# é\nclass Cart:\n    @cached\n    def total(self):\n        return 1\n".encode(),
        name="Cart.total",
        logic=(b"return 1", b"return 2"),
        layout=(b"return 1", b"return (1)  # one"),
        good_names=["total", "_x1", "café"],
        bad_names=["", "a b", "1x", "$el", "#count"],
        entities=(("Cart", "class", 2, 3, 5), ("Cart.total", "function", 3, 5, 5)),
        syntax_error=b"x = (\n",
        test_path="pkg/test_a.py",
    ),
    "go": Sample(
        path="a.go",
        source="package é\ntype Cart int\nfunc (c *Cart) total() int {\n\treturn 1\n}\n".encode(),
        name="Cart.total",
        logic=(b"return 1", b"return 2"),
        layout=(b"return 1", b"return (1); // one"),
        good_names=["total", "_x1", "café"],
        bad_names=["", "a b"],
        entities=(("Cart", "class", 2, 2, 2), ("Cart.total", "function", 3, 4, 5)),
        syntax_error=b"var x = (\n",
        test_path="pkg/a_test.go",
    ),
    **{
        ending: Sample(
            path=f"a.{ending}",
            source="// é\nclass Cart {\n  @cached\n  total() {\n    return 'a'\n  }\n}\n".encode(),
            name="Cart.total",
            logic=(b"'a'", b"'b'"),
            layout=(b"'a'", b'("a"); // one'),
            good_names=["total", "$el", "#count", "café"],
            bad_names=["", "a b"],
            entities=(("Cart", "class", 2, 3, 7), ("Cart.total", "function", 3, 5, 6)),
            syntax_error=b"x = (\n",
            test_path=f"src/a.test.{ending}",
        )
        for ending in ("js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx")
    },
    "plain text": Sample(
        path="a.rs",
        source="// café\nfunc F() int {\n\treturn 1\n}\n".encode(),
        name="F",
        logic=(b"return 1", b"return 2"),
        layout=(b"\treturn 1", b"\n    return  1"),
        good_names=["F", "$el", "#count"],
        bad_names=["", "a b"],
    ),
}
PARSED = {language: it for language, it in SAMPLES.items() if it.entities}

every_syntax = pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
every_parser = pytest.mark.parametrize("sample", PARSED.values(), ids=PARSED)


def fingerprint(sample, name, old=b"", new=b""):
    assert old in sample.source
    return fingerprint_of(EntityId.of(sample.path, name), sample.source.replace(old, new))


def freshness(root, entity, before, after):
    entity = EntityId(entity)
    skill = Skill("s", "local", entity, "A rule.", "learned")
    (root / entity.path).write_bytes(after)
    skill = skill._replace(fingerprint=fingerprint_of(entity, before))
    return FreshnessChecker(root).check(skill)[0]


@every_syntax
@pytest.mark.parametrize(("mark", "line_end"), [(b"", b"\r\n"), (b"\xef\xbb\xbf", b"\n")])
def test_line_ends_and_a_byte_order_mark_change_nothing(sample, mark, line_end):
    saved = mark + sample.source.replace(b"\n", line_end)
    assert syntax_of(sample.path).decode(saved) == sample.source.decode()
    assert fingerprint_of(EntityId(sample.path), saved) == fingerprint(sample, "")


@every_syntax
@pytest.mark.parametrize("source", [b"", b"\0", b"\xff\xfe", b"\x81\xe9(", b"(" * 5000], ids=len)
def test_no_bytes_raise(sample, source):
    syntax = syntax_of(sample.path)
    assert isinstance(syntax.decode(source), str)
    assert not syntax.entities(sample.path, source)
    assert not syntax.guess_entities(sample.path, source)
    assert not syntax.scan_names(source)
    assert syntax.statements(source, sample.name) is None
    list(syntax.statements(source, "") or ())


@every_syntax
def test_which_names_a_skill_may_have(sample):
    names = sample.good_names + sample.bad_names
    assert list(filter(syntax_of(sample.path).is_name, names)) == sample.good_names
    assert [it for it in names if is_entity_name(f"{sample.path}::{it}")] == sample.good_names


@every_syntax
def test_entities_come_in_source_order_with_their_lines(sample):
    found = syntax_of(sample.path).entities(sample.path, sample.source)
    assert [(it.id.name, *it[1:]) for it in found] == list(sample.entities)
    assert all(it.id.path == sample.path for it in found)


@every_parser
def test_a_file_that_does_not_parse_is_still_scanned_and_guessed(sample):
    syntax, broken = syntax_of(sample.path), sample.source + sample.syntax_error
    entities = syntax.entities(sample.path, sample.source)
    assert syntax.entities(sample.path, broken) is None
    assert syntax.scan_names(broken) >= {it.id.short_name for it in entities}
    guessed = syntax.guess_entities(sample.path, broken)
    assert [it[:2] for it in guessed] == [it[:2] for it in entities]


@every_syntax
def test_the_map_gets_each_definition_at_the_line_that_names_it(sample):
    syntax = syntax_of(sample.path)
    lines = syntax.decode(sample.source).split("\n")
    for source in (sample.source, sample.source + sample.syntax_error):
        found = definitions_in(sample.path, source)
        assert [it[:2] for it in found] == [it[:2] for it in sample.entities]
        assert all(it.name.rpartition(".")[2] in lines[it.line - 1] for it in found)
    assert bool(syntax.comment) == bool(sample.entities)


@every_parser
def test_a_test_file_is_told_from_source(sample):
    is_test_file = syntax_of(sample.path).is_test_file
    assert is_test_file(sample.test_path, lambda _: b"")
    assert not is_test_file(sample.path, lambda _: sample.source)


@every_syntax
def test_a_files_fingerprint_follows_logic_and_not_layout(sample):
    assert fingerprint(sample, "") == fingerprint(sample, "", *sample.layout)
    assert fingerprint(sample, "") != fingerprint(sample, "", *sample.logic)


@every_parser
def test_a_functions_fingerprint_follows_logic_and_not_layout_or_its_name(sample):
    own = fingerprint(sample, sample.name)
    assert own == fingerprint(sample, sample.name, *sample.layout)
    assert own != fingerprint(sample, sample.name, *sample.logic)
    short = sample.name.rpartition(".")[2].encode()
    assert own == fingerprint(sample, f"{sample.name}2", short, short + b"2")


@every_syntax
def test_a_skill_is_fresh_until_its_function_is_gone(sample, tmp_path):
    entity, source = f"{sample.path}::{sample.name}", sample.source
    assert fingerprint(sample, "absent") is None
    assert freshness(tmp_path, entity, source, source.replace(*sample.layout)) == "fresh"
    assert freshness(tmp_path, entity, source, b"") == "stale"


@pytest.mark.parametrize("entity", ["a.rs::F", "a.vue::$el", "a.vue::Cart.#count"])
def test_without_a_parser_a_name_counts_only_as_a_whole_word(entity, tmp_path):
    name = EntityId(entity).short_name.encode()
    source = b"%s() { return 1 }\n" % name
    assert freshness(tmp_path, entity, source, b"x = %s;\n" % name) == "fresh"
    assert freshness(tmp_path, entity, source, b"%soo() { return 1 }\n" % name) == "stale"
