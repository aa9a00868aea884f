"""Reading and writing a skill's search `terms`: code words, `|`, then symptom words.

    token*4 split*2 level | semicolon*3 unterminated

Terms without a bar, such as a person might write, are read as plain text.
"""

from collections import Counter
from collections.abc import Iterable

from skillforge_runtime.search.words import words_of

_MOST_WORDS = 150, 80
_MOST_REPEATS = 9


def write_terms(code: Iterable[str], behaviour: Iterable[str]) -> str:
    parts = []
    for words, most in zip((code, behaviour), _MOST_WORDS, strict=True):
        counts = Counter(words).most_common(most)
        parts.append(" ".join(f"{it}*{min(n, _MOST_REPEATS)}" if n > 1 else it for it, n in counts))
    return " | ".join(parts).strip()


def read_terms(terms: str) -> tuple[list[str], list[str]]:
    code, bar, behaviour = terms.partition("|")
    return (_expanded(code), _expanded(behaviour)) if bar else (words_of(terms), [])


def _expanded(terms: str) -> list[str]:
    words = []
    for term in terms.split():
        word, _, times = term.partition("*")
        forms = [word] if word.islower() and word.replace(".", "").isalnum() else words_of(word)
        words += forms * (int(times) if len(times) == 1 and times.isdecimal() else 1)
    return words
