"""Building the full-text index, with one tantivy document for each skill."""

from collections.abc import Iterable

import tantivy

from skillforge_runtime.search.bm25 import FIELD_WEIGHTS, TextSearch, stems
from skillforge_runtime.search.terms import read_terms, write_terms
from skillforge_runtime.search.words import words_of
from skillforge_runtime.skills.skill import Skill, author_of, pack
from skillforge_runtime.syntax.sources import SourceFiles

# In words. Beyond it a class or a file would outrank every function in it.
_LARGEST_SIZE = 600


def build_text_search(
    skills: Iterable[Skill], root: str | None, folder: str | None = None
) -> TextSearch:
    """Index skills in an empty folder, or in memory. Their code is read under `root`."""
    index = tantivy.Index(_schema(), path=folder)
    index.config_reader("manual")  # else a thread of tantivy's reads the files at any later time
    writer = index.writer(num_threads=1)
    sources = SourceFiles(root) if root else None
    for skill in sorted(skills, key=lambda it: it.entity.path):
        writer.add_document(_document(skill, sources))
    writer.commit()
    writer.wait_merging_threads()
    return TextSearch(index)


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for field in FIELD_WEIGHTS:
        builder.add_text_field(field, tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("shelf", tokenizer_name="raw", index_option="basic")  # kind and model
    builder.add_text_field("id", tokenizer_name="raw", index_option="basic")
    builder.add_unsigned_field("size", stored=True)
    builder.add_bytes_field("words", stored=True)
    builder.add_bytes_field("entities", stored=True)
    builder.add_bytes_field("skill", stored=True)
    return builder.build()


def _words_beyond_text(skill: Skill, sources: SourceFiles | None) -> tuple[list[str], list[str]]:
    """Those of its code, and of its symptoms. Only format 1 stored the first, before a bar."""
    code, behaviour = read_terms(skill.terms)
    is_stored = code and "|" in skill.terms
    if sources and not is_stored and (file := sources.file(skill.entity.path)):
        source = file.code_of(skill.entity.name) if skill.entity.name else " ".join(file.names)
        code += read_terms(write_terms(words_of(source), ()))[0]
    return code, behaviour


def _document(skill: Skill, sources: SourceFiles | None) -> tantivy.Document:
    module = skill.entity.path.rpartition("/")[2].partition(".")[0]
    name = stems(words_of(f"{module} {skill.entity.name}"))
    code, behaviour = map(stems, _words_beyond_text(skill, sources))
    fields = {
        "name": name,
        "code": name + stems(words_of(skill.text)) + code,
        "behaviour": behaviour,
    }
    document = tantivy.Document()
    for field, words in fields.items():
        document.add_text(field, " ".join(words))
    document.add_text("id", skill.id)
    document.add_text("shelf", f"{skill.kind} {author_of(skill)}")
    document.add_unsigned("size", min(len(code), _LARGEST_SIZE))
    distinct = {*fields["code"], *behaviour}
    document.add_bytes("words", f"{' '.join(name)}\n{' '.join(distinct)}".encode())
    document.add_bytes("entities", "\n".join([skill.entity, *skill.related]).encode())
    document.add_bytes("skill", pack([skill]))
    return document
