"""Keeping credentials out of text that will be committed or shared."""

import re

from pytest_skillforge.models.secrets import secret_values

REDACTED = "[redacted]"

_SECRET_NAME = r"(?:key|token|secret|passw(?:or)?d|credentials?)"
# Search terms are in lower case, and a key that lost its case is still most of a key.
_KNOWN_FORMS = re.compile(
    r"""(?isx) \b (?:
      (?:sk|pk|rk)[-_](?=[\w-]*\d)[\w-]{20,}
    | (?:gh[pousr]|hf|npm|gsk)_[a-z0-9]{30,}
    | (?:github_pat_|glpat-|pypi-AgE|xox[abprs]-)[\w-]{20,}
    | A[KS]IA[a-z0-9]{16}\b
    | AIza[\w-]{35}
    | eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}
    )"""
)
_PRIVATE_KEY = re.compile(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|\Z)")
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)[^\s/@{}<>$]{3,}(?=@)")
_RANDOM_VALUE = r"(?=[\w+/=-]*\d)(?=[\w+/=-]*[a-z])[\w+/=-]{16,}(?![\w+/=(.-])"
_LABELLED = re.compile(
    rf"""(?ix) ( {_SECRET_NAME} ["']? \s? (?:==|=|:) \s? ["']? | \b(?:bearer|basic)\ )
    {_RANDOM_VALUE}"""
)
_QUOTED_PASSWORD = re.compile(r"""(?i)(passw(?:or)?d["']?\s?[=:]\s?["'])[^"'\s]{6,}(?=["'])""")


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
            for after_label in (_URL_PASSWORD, _LABELLED, _QUOTED_PASSWORD):
                text = after_label.sub(rf"\1{REDACTED}", text)
        return text
