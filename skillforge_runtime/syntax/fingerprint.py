"""A fingerprint is `version:digest:sketch`. The digest tells equality, the sketch similarity.

The sketch holds the smallest hashes of the code's words and pairs of words: the same sample of
any two pieces of code, so its overlap estimates theirs.
"""

import binascii
import functools
import itertools
import zlib
from collections.abc import Iterable

from skillforge_runtime.base.ids import EntityId
from skillforge_runtime.syntax import syntax_of
from skillforge_runtime.syntax.protocol import OWN_NAME, Statement, Syntax

_VERSIONS = ("1:", "2:")
_SKETCH_SIZE = 48


def fingerprint_of(entity: EntityId, source: bytes, syntax: Syntax | None = None) -> str | None:
    """None when the source does not parse or has no such entity; empty when its code is unknown."""
    syntax = syntax or syntax_of(entity.path)
    statements = syntax.statements(source, entity.name)
    if statements is None:
        return None
    known = list(statements)
    return fingerprint_from(known, syntax.fingerprint_version) if known or not entity.name else ""


def similarity(a: str, b: str) -> float:
    """1 for the same code, 0 for nothing in common or a fingerprint that cannot be read."""
    if not (is_comparable(a) and is_comparable(b)):
        return 0.0
    first, second = sketch_of(a), sketch_of(b)
    if not (first and second) or a == b:
        return float(digest_of(a) == digest_of(b))
    # A full sketch says nothing of the hashes above its last one.
    horizon = min(max(it) if len(it) == _SKETCH_SIZE else 0xFFFF for it in (first, second))
    sizes = sum(value <= horizon for value in first) * sum(value <= horizon for value in second)
    return min(len(first & second) / float(sizes**0.5), 0.99) if sizes else 0.0


def is_comparable(fingerprint: str) -> bool:
    return fingerprint.startswith(_VERSIONS) and fingerprint.count(":") == 2


def digest_of(fingerprint: str) -> str:
    """The fingerprint without its sketch: short, and good for equality alone."""
    return fingerprint[: fingerprint.rfind(":") + 1]


def detail_of(fingerprint: str) -> int:
    """How many features it holds. Code with few looks like much other code."""
    return len(sketch_of(fingerprint))


def fingerprint_from(statements: Iterable[Statement], version: str = "1") -> str:
    digest = 0
    features: set[str] = set()
    for words, is_signature in statements:
        digest = zlib.crc32(_bytes("\0".join(words) + "\n"), digest)
        meaningful = [word for word in words if not word.startswith(" ") and word != OWN_NAME]
        if is_signature:
            # A rewrite keeps the signature, so a long one must not outweigh the body.
            features.add(" ".join(meaningful))
        else:
            features.update(meaningful, map(" ".join, itertools.pairwise(meaningful)))
    # CRCs of similar words are related; the multiplication scatters them.
    hashes = {(zlib.crc32(_bytes(it)) * 0x9E3779B1 >> 16) & 0xFFFF for it in features}
    packed = b"".join(value.to_bytes(2) for value in sorted(hashes)[:_SKETCH_SIZE])
    return f"{version}:{digest:08x}:{binascii.b2a_base64(packed, newline=False).decode()}"


@functools.lru_cache(maxsize=4096)
def sketch_of(fingerprint: str) -> frozenset[int]:
    try:
        packed = binascii.a2b_base64(fingerprint.rpartition(":")[2])
    except ValueError:
        return frozenset()
    return frozenset(int.from_bytes(packed[at : at + 2]) for at in range(0, len(packed), 2))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
