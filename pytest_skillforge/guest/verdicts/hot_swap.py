"""Giving live functions their changed code, where that equals importing the changed file."""

from __future__ import annotations

import gc
import importlib.machinery
import os
from collections.abc import Iterator
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType

from .divergence import divergences, same_header
from .edits import BodyEdit, ParsedFile, Unswappable, nested_code
from .used_before_fork import Watcher

Swap = tuple[FunctionType, CodeType]

_SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
_KIND_FLAGS = 0x20 | 0x80 | 0x100 | 0x200  # generator, coroutine and their like


class Swapper:
    def __init__(self, root: str, watcher: Watcher) -> None:
        self._root = root
        self._watcher = watcher
        self._paths: dict[str, str | None] = {}
        self._sources: dict[str, ParsedFile] = {}
        self._functions: dict[str, set[FunctionType]] = {}
        self._suspended: dict[str, set[int]] = {}

    def index_functions(self) -> None:
        """Note the functions made since the last `gc.freeze`: frozen objects are not listed."""
        for thing in gc.get_objects():
            kind = type(thing)
            if kind is FunctionType:
                if path := self._path_of(thing.__code__):
                    self._functions.setdefault(path, set()).add(thing)
            elif kind in _SUSPENDED:
                code = getattr(thing, _SUSPENDED[kind])
                if path := self._path_of(code):
                    self._suspended.setdefault(path, set()).add(code.co_firstlineno)

    def plan(self, path: str, content: bytes) -> list[Swap]:
        """The swaps for a changed file, or `Unswappable`. The disk must hold the original."""
        if path in self._watcher.unseen:
            raise Unswappable("the file was read before the fork")
        if path not in self._watcher.lines:
            return []  # not imported so far: a fork will import it from the disk
        edits = self._source(path).edits(content)
        for edit in edits:
            self._check_unused(path, edit)
        swaps = []
        for function in self._functions.get(path, ()):
            code = function.__code__
            if self._path_of(code) != path:
                continue  # it has been given other code since
            line = code.co_firstlineno
            edit_of_it = next(
                (it for it in edits if it.location.first <= line <= it.location.last), None
            )
            if edit_of_it:
                swaps.append((function, _new_code(function, edit_of_it)))
            elif shift := sum(it.growth for it in edits if it.location.last < line):
                swaps.append((function, _shifted(code, shift)))
        return swaps

    def _check_unused(self, path: str, edit: BodyEdit) -> None:
        location, ran = edit.location, self._watcher.lines[path]
        kinds = (code.co_flags & _KIND_FLAGS for code in (edit.old_code, edit.new_code))
        if not same_header(location.node, edit.node) or len(set(kinds)) > 1:
            raise Unswappable("the function's signature or kind changed")
        lines = range(location.first, location.last + 1)
        if any(line in lines for line in self._suspended.get(path, ())):
            raise Unswappable("a generator holds the old code")
        if not any(-line in ran for line in lines):
            return
        spans = divergences(location.node, edit.node)
        reached = any(not it or not ran.isdisjoint(range(it[0], it[1] + 1)) for it in spans)
        if reached or any(_rescoped(*pair) for pair in _pairs(edit.old_code, edit.new_code)):
            raise Unswappable("the changed code ran at import or collection")

    def _source(self, path: str) -> ParsedFile:
        if path not in self._sources:
            filename = os.path.join(self._root, path)
            with open(filename, "rb") as file:
                self._sources[path] = ParsedFile(filename, file.read())
        return self._sources[path]

    def _path_of(self, code: CodeType) -> str | None:
        if code.co_filename not in self._paths:
            self._paths[code.co_filename] = self._watcher.path_of(code.co_filename)
        return self._paths[code.co_filename]


def _new_code(function: FunctionType, edit: BodyEdit) -> CodeType:
    live, opening = function.__code__, edit.location.node.body[0]
    body_starts = min(it.lineno for it in (opening, *getattr(opening, "decorator_list", ())))
    if live.co_firstlineno < body_starts and live.co_name != edit.old_code.co_name:
        # A lambda among the defaults, or the annotations: the header has not changed.
        return _shifted(live, edit.new_code.co_firstlineno - edit.old_code.co_firstlineno)
    if type(function.__globals__.get("__loader__")) is not importlib.machinery.SourceFileLoader:
        raise Unswappable("an import hook rewrote the module")
    pairs = _pairs(edit.old_code, edit.new_code)
    matches = [new for old, new in pairs if _outline(old) == _outline(live)]
    if len(matches) != 1 or matches[0] is None or matches[0].co_freevars != live.co_freevars:
        raise Unswappable("a closure changed")
    return matches[0]


def _pairs(old: CodeType, new: CodeType | None) -> Iterator[tuple[CodeType, CodeType | None]]:
    """`old` and the code nested in it, each with what it became, where that is clear."""
    yield old, new
    before, after = nested_code(old), nested_code(new) if new else []
    for name in {code.co_name for code in before}:
        olds, news = ([it for it in codes if it.co_name == name] for codes in (before, after))
        for position, code in enumerate(olds):
            yield from _pairs(code, news[position] if len(olds) == len(news) else None)


def _outline(code: CodeType) -> tuple[object, ...]:
    kind = code.co_flags & _KIND_FLAGS
    return code.co_name, code.co_firstlineno, code.co_names, code.co_varnames, kind


def _rescoped(old: CodeType, new: CodeType | None) -> bool:
    """An assignment or a `yield` changes a function even in a branch that does not run."""
    if new is None:
        return False
    moved = {*old.co_varnames, *old.co_cellvars} ^ {*new.co_varnames, *new.co_cellvars}
    outer = {name for code in (old, new) for name in (*code.co_names, *code.co_freevars)}
    return bool(moved & outer or (old.co_flags ^ new.co_flags) & _KIND_FLAGS)


def _shifted(code: CodeType, lines: int) -> CodeType:
    constants = (_shifted(it, lines) if isinstance(it, CodeType) else it for it in code.co_consts)
    return code.replace(co_firstlineno=code.co_firstlineno + lines, co_consts=tuple(constants))
