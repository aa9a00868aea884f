"""Keeping credentials out of text that will be committed or shared."""

import re

from pytest_skillforge.models.secrets import SECRET_WORD, secret_values

REDACTED = "[redacted]"

# Digits, and a long stretch without a separator: unlike a name such as `pk_of_the_row_2`.
_LOOKS_RANDOM = r"(?=[\w+/=-]{0,99}?\d[\w+/=-]{0,99}?\d)(?=[\w+/=-]{0,99}?[a-z0-9]{12})"
# Search terms are in lower case, and a key that lost its case is still most of a key.
_KNOWN_FORMS = re.compile(
    rf"(?isx) \b (?: sk-(?=[\w-]*\d)[\w-]{{20,}} | [spr]k_{_LOOKS_RANDOM}\w{{20,}}"
    r"""
    | (?:gh[pousr]|hf|npm|gsk)_[a-z0-9]{30,}
    | (?:github_pat_|glpat-|pypi-AgE|xox[abprs]-)[\w-]{20,}
    | A[KS]IA[a-z0-9]{16}\b
    | AIza[\w-]{35}
    | eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}
    )"""
)
_PRIVATE_KEY = re.compile(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|\Z)")
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)[^\s/@{}<>$]{3,}(?=@)")
_RANDOM_VALUE = _LOOKS_RANDOM + r"[\w+/=-]{16,}(?![\w+/=(-])"
# After `environ["KEY"]`, `key: str` or a plain name.
_IS = r"""["'`\]]{0,2} (?: :[ ]?\w{1,20} (?=[ ]*=) )? [ \t]{0,9} (?:==|=|:) [ \t]{0,9}"""
_LABELLED = re.compile(
    rf"""(?ix) ( {SECRET_WORD} {_IS} ["'`]? | \b(?:bearer|basic)\ ) {_RANDOM_VALUE}"""
)
# After these names a value need not look random, only unlike a variable or a call.
_SURELY_SECRET = rf"(?: passw(?:or)?d | secret(?:_\w{{0,20}}key)? ) {_IS}"
_QUOTED_SECRET = re.compile(rf"""(?ix) ( {_SURELY_SECRET} ["'] ) [^"'\s]{{6,}} (?=["'])""")
_BARE_SECRET = re.compile(
    rf"(?ix) ( {_SURELY_SECRET} `? ) (?=[a-z+/]*\d) [a-z0-9+/]{{12,}}=* (?![\w+/(\[]|\.\w)"
)


class Redactor:
    """Removes well-known forms of credential, and the values of this process's secret variables."""

    def __init__(self) -> None:
        values = list(map(re.escape, secret_values().values()))
        self._own = re.compile("|".join(values), re.IGNORECASE) if values else None

    def __call__(self, text: str) -> str:
        if self._own:
            text = self._own.sub(REDACTED, text)
        for whole in (_PRIVATE_KEY, _KNOWN_FORMS):
            text = whole.sub(REDACTED, text)
        if ":" in text or "=" in text or "earer " in text or "asic " in text:
            for after_label in (_URL_PASSWORD, _LABELLED, _QUOTED_SECRET, _BARE_SECRET):
                text = after_label.sub(rf"\1{REDACTED}", text)
        return text
