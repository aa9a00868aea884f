"""Text to words, the same way for skills and for queries. Stemming is the index's job.

Without `re`, whose import alone takes half of an interpreter's start.
"""

_LONGEST_WORD = 60
# Thai and Lao, Myanmar, Khmer, kana, Han and Hangul: indexed as pairs of characters.
_UNSPACED = (
    (0x0E00, 0x0EFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0x3040, 0x30FF),
    (0x3400, 0x9FFF),
    (0xAC00, 0xD7AF),
    (0x20000, 0x2FFFF),
)
_PUNCTUATION = {c: " " for c in range(128) if not chr(c).isalnum() and chr(c) not in "._"}

_FILLER_TEXT = """
    about after again all also am an and any are aren as at be because been before being both but by
    can cannot cls could def did didn do does doesn doing don each else for from had has have having
    he her here him his how if in into is isn it its just let like ll may me might more most much
    must my no nor not now of on only or other our own please py re same self shall she should so
    some such than thank thanks that the their them then there these they this those through to too
    until us ve very via was wasn we were what when where whether which while who whom why will with
    without won would you your
"""
_FILLER = frozenset(_FILLER_TEXT.split())
# Words of any report or order: they say that there is work to do, and not where.
CHORE_WORDS = """
    actual add additional ahead allow already always appear behavior behaviour believe better break
    broken bug case cause change code com consider context continue correct correctly currently
    describe description different doc documentation ensure error even example expect fail feature
    file find fine fix follow get github give go good happen help however http https idea improve
    incorrect instead issue know last line longer look make maybe need new one output patch possible
    pr probably problem proceed project properly python raise really recent regression report
    reproduce result return right run see seem show similar simple since solution something step
    still support sure test thing think ticket traceback try two update use version want way well
    work wrong
"""


def words_of(text: str) -> list[str]:
    """Lower-case words with their repeats. `a.getName` gives its parts and its whole forms."""
    words: list[str] = []
    if not text.isascii():
        text, words = _without_unspaced(text)
    for name in text.translate(_PUNCTUATION).split():
        if name.isalpha() and name.islower() and name.isascii():
            if 1 < len(name) <= _LONGEST_WORD and name not in _FILLER:
                words.append(name)
        else:
            words += [
                it for it in _forms(name) if 1 < len(it) <= _LONGEST_WORD and it not in _FILLER
            ]
    return words


def _forms(name: str) -> list[str]:
    forms: list[str] = []
    owner = ""
    for segment in name.split("."):
        parts = [part.casefold() for piece in segment.split("_") for part in _humps(piece)]
        # Without underscores, so that `max_size`, `maxSize` and `maxsize` find each other.
        whole = "".join(parts)
        forms += parts
        if len(parts) > 1:
            forms.append(whole)
        if owner and whole and not {owner, whole} & {"self", "cls", "py"}:
            forms.append(f"{owner}.{whole}")
        owner = whole
    return forms


def _humps(piece: str) -> list[str]:
    """`parseHTTPHeader2` is parse, HTTP, Header and 2. `URLs` stays whole."""
    if piece.isalpha() and (piece[1:].islower() or piece.isupper()):
        return [piece]
    humps, start = [], 0
    for at in range(1, len(piece)):
        before, here, after = piece[at - 1], piece[at], piece[at + 1 : at + 3]
        plural = after[:1] == "s" and not after[1:].islower()
        opens_word = before.islower() or (after[:1].islower() and not plural)
        if before.isdigit() != here.isdigit() or (here.isupper() and opens_word):
            humps.append(piece[start:at])
            start = at
    return [*humps, piece[start:]] if piece else []


def _without_unspaced(text: str) -> tuple[str, list[str]]:
    """The text in scripts that have spaces, and the pairs of characters in the rest."""
    import unicodedata

    text = unicodedata.normalize("NFKC", text)
    spaced, unspaced = {}, {}
    for character in set(text):
        code = ord(character)
        in_word = character.isascii() or unicodedata.category(character)[0] in "LMN"
        is_unspaced = in_word and any(first <= code <= last for first, last in _UNSPACED)
        spaced[code] = character if in_word and not is_unspaced else " "
        unspaced[code] = character if is_unspaced else " "
    runs = text.translate(unspaced).split()
    pairs = [run[at : at + 2] for run in runs for at in range(max(len(run) - 1, 1))]
    return text.translate(spaced), pairs
