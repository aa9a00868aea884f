"""Matching the statements of two versions of some code, and carrying an edit between them."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

from pytest_skillforge.languages.statements import LogicalLine

_ALIKE = 0.6
_MOST_PAIRS_COMPARED = 2500


def aligned(old: Sequence[LogicalLine], new: Sequence[LogicalLine]) -> dict[int, int]:
    """For each old statement that is still there, equal or much alike, its new position."""
    pairs: dict[int, int] = {}
    matcher = SequenceMatcher(None, [it.words for it in old], [it.words for it in new], False)
    for action, start, end, new_start, new_end in matcher.get_opcodes():
        olds, news = range(start, end), range(new_start, new_end)
        if action == "equal":
            pairs.update(zip(olds, news, strict=True))
        elif len(olds) * len(news) <= _MOST_PAIRS_COMPARED:
            scored = [(-_likeness(old[i], new[j]), i, j) for i in olds for j in news]
            for score, i, j in sorted(scored):
                if -score >= _ALIKE and all((i - a) * (j - b) > 0 for a, b in pairs.items()):
                    pairs[i] = j
    return pairs


def _likeness(one: LogicalLine, other: LogicalLine) -> float:
    if one.kind == other.kind == "signature":  # annotations may have doubled its words
        return max(_ALIKE, SequenceMatcher(None, one.words, other.words, False).ratio())
    matcher = SequenceMatcher(None, one.words, other.words, False)
    return matcher.ratio() if matcher.quick_ratio() >= _ALIKE else 0.0


def renames(
    old: Sequence[LogicalLine], new: Sequence[LogicalLine], pairs: Mapping[int, int]
) -> dict[str, str]:
    """The names that are gone, each with the one that stands in its places now."""
    present = {word for statement in new for word in statement.words}
    found: dict[str, str] = {}
    for i, j in pairs.items():
        was, now = old[i].words, new[j].words
        for action, start, end, new_start, new_end in _opcodes(was, now) if was != now else ():
            if action == "replace" and end - start == new_end - new_start == 1:
                found.setdefault(was[start], now[new_start])
    return {
        was: now
        for was, now in found.items()
        if was not in present and was.isidentifier() and now.isidentifier()
    }


def renamed(statement: LogicalLine, names: Mapping[str, str], words: slice | None = None) -> str:
    """Its text, or that of some of its words, with today's names."""
    parts = list(zip(statement.words, statement.places, strict=True))[words or slice(None)]
    text = statement.text[: parts[-1][1][1]] if words else statement.text
    for word, (start, end) in reversed(parts):
        text = text[:start] + names.get(word, text[start:end]) + text[end:]
    return text[parts[0][1][0] :] if words else text


def with_edit(
    today: LogicalLine, after: LogicalLine, before: LogicalLine, names: Mapping[str, str]
) -> str | None:
    """Today's text with the words that turn `after` into `before`. None if those have changed."""
    was = tuple(names.get(word, word) for word in after.words)
    if was == today.words:
        return today.indent + renamed(before, names).lstrip(" \t")
    blocks = SequenceMatcher(None, was, today.words, False).get_matching_blocks()
    now = {start + n: new_start + n for start, new_start, size in blocks for n in range(size)}
    text = today.text
    for action, start, end, old_start, old_end in reversed(_opcodes(after.words, before.words)):
        if action == "equal":
            continue
        # The words on both sides must be there too, with nothing new between them.
        around = [now.get(at) for at in range(max(start - 1, 0), min(end + 1, len(was)))]
        if around[0] is None or around != list(range(around[0], around[0] + len(around))):
            return None
        left = today.places[now[start - 1]][1] if start else len(today.indent)
        right = today.places[now[end]][0] if end < len(was) else today.places[now[end - 1]][1]
        text = text[:left] + _spaced(before, old_start, old_end, names) + text[right:]
    return text


def _spaced(statement: LogicalLine, start: int, end: int, names: Mapping[str, str]) -> str:
    """Some of its words, with the space that it has on each side of them."""

    def gap(at: int) -> str:
        inside = 0 < at < len(statement.words)
        return " " if inside and statement.places[at - 1][1] < statement.places[at][0] else ""

    if start == end:
        return gap(start)
    return gap(start) + renamed(statement, names, slice(start, end)) + gap(end)


def _opcodes(old: Sequence[str], new: Sequence[str]) -> Sequence[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, old, new, False).get_opcodes()
