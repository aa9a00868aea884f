"""Writing the code map: a document for each definition, made from its own file alone."""

import functools
import math
import zlib
from typing import NamedTuple

import tantivy

from skillforge_runtime.codemap.definitions import Definition, definitions_in
from skillforge_runtime.codemap.pointer import checksum_of
from skillforge_runtime.codemap.ranking import MapSearch
from skillforge_runtime.codemap.task_query import module_of, names_in
from skillforge_runtime.codemap.tests_by_entity import HowToTest
from skillforge_runtime.search.bm25 import stems
from skillforge_runtime.search.words import words_of

_BRANCHES = ("if ", "if(", "elif ", "else", "for ", "while ", "case ", "except", "catch")
_BRANCHING = 0.9  # fixes land where decisions are made, which BM25's length correction overlooks
_CLASS = -2.0  # where one of its methods matches as well, that is the better pointer
_OPENS = "\ue000"  # stands for a bracket, and stays joined to the name before it
_MEMORY = 50_000_000


class FileFacts(NamedTuple):
    content: bytes
    tests: dict[str, HowToTest]  # by dotted name
    notes: dict[str, str]  # the text of measured skills, which names errors and distant readers


class MapWriter:
    """Creates or updates the map in a folder, or in memory."""

    def __init__(self, folder: str | None) -> None:
        self._index = tantivy.Index(_schema(), folder)
        self._index.config_reader("manual")
        self._writer = self._index.writer(_MEMORY, 1)

    def replace(self, path: str, facts: FileFacts | None) -> None:
        """All that is known of a file. With None, it is forgotten."""
        self._writer.delete_documents_by_term("path", path)
        if facts:
            checksum = checksum_of(facts.content)
            for definition in definitions_in(path, facts.content):
                self._writer.add_document(_document(path, checksum, definition, facts))

    def commit(self) -> MapSearch:
        self._writer.commit()
        self._writer.wait_merging_threads()
        _words_of_name.cache_clear()
        self._index.reload()
        return MapSearch(self._index)


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("path", tokenizer_name="raw", index_option="basic")
    for field in ("text", "name", "place", "spelling"):
        builder.add_text_field(field, tokenizer_name="whitespace", index_option="freq")
    for field in ("key", "module"):
        builder.add_text_field(field, tokenizer_name="whitespace", index_option="basic")
    builder.add_float_field("prior", fast=True)
    builder.add_unsigned_field("file", fast=True)
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


def _document(
    path: str, checksum: str, definition: Definition, facts: FileFacts
) -> tantivy.Document:
    dotted, kind, line, last, text = definition
    notes = _words(facts.notes.get(dotted, "")).split()
    module = module_of(path)
    *owners, name = dotted.replace("$", "").replace("#", "").split(".")  # as a task's names are cut
    if name == "default":
        name = module[-1]
    package = module[-2:-1] if path.endswith(".go") else []
    place = _words(" ".join(module))
    fields = {
        "path": path,
        "text": f"{_words(text)} {_words(' '.join(owners))} {place}",
        "name": f"{_words(dotted)} {place}",
        "place": place,
        "spelling": " ".join(names_in(text)),
        "key": " ".join([name, *(f"{it}.{name}" for it in module[-1:] + package + owners[-1:])]),
        "module": ".".join(module[-2:]),
    }
    words = " ".join(dict.fromkeys(fields["text"].split()))
    # Notes help to rank, but their plain English must not make chat pass for a task.
    fields["text"] += " " + " ".join(dict.fromkeys(notes))
    document = tantivy.Document()
    for field, value in fields.items():
        document.add_text(field, value)
    branches = sum(it.lstrip("} \t").startswith(_BRANCHES) for it in text.split("\n"))
    document.add_float("prior", _BRANCHING * math.log(1 + branches) + _CLASS * (kind == "class"))
    document.add_unsigned("file", zlib.crc32(path.encode()))
    calls = " ".join(sorted(_calls(text) - {name}))
    stored = [path, dotted, kind, f"{line}-{last}", checksum, calls, fields["name"], words]
    if test := facts.tests.get(dotted):
        stored += [test.path, test.name, *test.commands]
    document.add_bytes("stored", "\0".join(stored).encode(errors="replace"))
    return document


def _calls(text: str) -> set[str]:
    """The names that stand before a bracket. What they refer to is settled when a task is asked."""
    spaced = names_in(text.replace("(", f"{_OPENS} "))
    return {name[:-1] for name in spaced if name.endswith(_OPENS)} - {""}


def _words(text: str) -> str:
    return " ".join(map(_words_of_name, names_in(text)))


@functools.lru_cache(maxsize=100_000)
def _words_of_name(name: str) -> str:
    return " ".join(stems(words_of(name)))
