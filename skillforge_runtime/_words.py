"""Text to words, the same way for skills and for queries. Stemming is the index's job."""

import re
import unicodedata

_LONGEST_WORD = 60
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: indexed as pairs of characters.
_UNSPACED = (
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0002ffff]+)"
)
_NAME = re.compile(r"\w+(?:\.\w+)*")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")

_FILLER = """
    about after again all also am an and any are aren as at be because been before being both but by
    can cannot cls could def did didn do does doesn doing don each else for from had has have having
    he her here him his how if in into is isn it its just let like ll may me might more most much
    must my no nor not now of on only or other our own please py re same self shall she should so
    some such than thank thanks that the their them then there these they this those through to too
    until us ve very via was wasn we were what when where whether which while who whom why will with
    without won would you your
"""
FILLER = frozenset(_FILLER.split())


def words_of(text: str) -> list[str]:
    """Lower-case words with their repeats. `a.getName` gives its parts and its whole forms."""
    words: list[str] = []
    if not text.isascii():
        pieces = re.split(_UNSPACED, unicodedata.normalize("NFKC", text))
        text = " ".join(pieces[::2])
        for run in pieces[1::2]:
            words += [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
    for name in _NAME.findall(text):
        if name.isalpha() and name.islower():
            if 1 < len(name) <= _LONGEST_WORD and name not in FILLER:
                words.append(name)
        else:
            words += [word for word in _forms(name) if _is_telling(word)]
    return words


def _forms(name: str) -> list[str]:
    segments = [segment.strip("_") for segment in name.casefold().split(".")]
    forms = [f"{a}.{b}" for a, b in zip(segments, segments[1:]) if a not in FILLER]  # noqa: B905, RUF007
    for segment, whole in zip(name.split("."), segments, strict=True):
        parts = _PART.findall(segment) if segment.isascii() else segment.split("_")
        forms += [part.casefold() for part in parts]
        if len(parts) > 1:
            # Without underscores, so that `max_size`, `maxSize` and `maxsize` find each other.
            forms.append(whole.replace("_", ""))
    return forms


def _is_telling(word: str) -> bool:
    return 1 < len(word) <= _LONGEST_WORD and word not in FILLER
