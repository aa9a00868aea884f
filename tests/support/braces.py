"""Small Go, JavaScript and TypeScript files, written with spaces whatever the language."""

import re
import textwrap
from types import SimpleNamespace

from pytest_skillforge.languages.protocol import Project
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.repo import Overlay
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile

EVERY_LINE = range(10_000)
NO_FILES = SimpleNamespace(paths=(), read=lambda _: None)


def code(path, text):
    text = textwrap.dedent(text).strip("\n") + "\n"
    if path.endswith(".go"):
        text = re.sub(r"(?m)^(  )+", lambda it: "\t" * (len(it[0]) // 2), text)
        return text if text.startswith("package") else f"package m\n\n{text}"
    return text


def file_of(path, text):
    return SourceFile(path, code(path, text).encode())


def project_of(*files):
    contents = {it.path: it.content for it in files} | {"go.mod": b"module example.com/m\n"}
    return Project(Overlay(NO_FILES, contents), [it.path for it in files])


def probes_in(file):
    language = language_for(file.path)
    return [it for entity in file.functions for it in language.probes(file, entity, EVERY_LINE)]


def unit_in(file, name):
    return language_for(file.path).unit(file, EntityId.of(file.path, name), EVERY_LINE)
