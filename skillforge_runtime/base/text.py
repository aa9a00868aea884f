"""Decoding text files as people really save them, and making text safe to show."""

# Listed by code point: Unicode categories change with the Python version.
_UNSEEN = (
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"
    r"\ud800-\udfff\U000e0000-\U000e007f]"
)


def decode_text(content: bytes) -> str:
    """The text of a file that a person saved, with `\\n` line ends."""
    from bs4.dammit import UnicodeDammit  # slow, so keep it off the hook's usual path

    if not content.strip(b"\xef\xbb\xbf\xff\xfe"):  # empty, but for a byte order mark
        return ""
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Without terminal escapes, control characters and invisible text. Keeps tabs and newlines."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    import re

    return re.sub(_UNSEEN, "", re.sub("\r\n?|[\x85\u2028\u2029]", "\n", text))


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3].rstrip() + "..."
