"""The report as one HTML file.

Text from code, tests and models is escaped by the templates or set as `textContent` by the script.
Should either fail, the page's own policy lets nothing else run or load.
"""

import base64
import hashlib
import math
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib import resources

import jinja2
from markupsafe import Markup

from pytest_skillforge.base import clipped
from pytest_skillforge.evaluate.records import Comparison, Cost
from pytest_skillforge.library.display import marks_of, origin_of, proof_of
from pytest_skillforge.library.redaction import Redactor
from pytest_skillforge.models.prices import format_cost
from pytest_skillforge.report.contents import Contents
from pytest_skillforge.report.function_states import STATES
from skillforge_runtime.base import printable
from skillforge_runtime.search import Match

_LONGEST_OUTPUT = 3000


def render_report(contents: Contents) -> str:
    redact = Redactor()

    def shown(value: object) -> object:
        plain = isinstance(value, str) and not isinstance(value, Markup)
        return redact(printable(str(value))) if plain else value

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pytest_skillforge.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters |= {
        "number": "{:,.0f}".format,
        "percent": "{:.0%}".format,
        "points": lambda share: f"{round(share * 100):+d}",
        "dollars": format_cost,
        "cost": _cost,
        # Before a text is cut up, or a part of a secret would pass.
        "redacted": redact,
        "clipped": lambda text: clipped(redact(text), _LONGEST_OUTPUT),
        "diff_class": _diff_class,
        "difference_range": _difference_range,
    }
    style, script = _asset("report.css"), _asset("report.js")
    return templates.get_template("report.html.jinja").render(
        **vars(contents),
        functions=contents.functions,
        states=STATES,
        made=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
        data={
            "states": STATES,
            "files": [
                [it.path, it.skills, [list(vars(function).values()) for function in it.functions]]
                for it in contents.files
            ],
            "skills": [_skill_data(match, redact) for match in contents.skills],
        },
    )


def _skill_data(match: Match, redact: Redactor) -> dict[str, object]:
    skill = match.skill
    data = {
        "id": skill.id,
        "entity": match.entity,
        "kind": skill.kind,
        "origin": skill.origin,
        "author": redact(origin_of(skill)),
        "freshness": match.freshness,
        "text": redact(skill.text),
        "marks": marks_of(skill) + ["verified"] * skill.verified,
        "proof": proof_of(skill),
        "issues": list(map(redact, skill.issues)),
        "related": skill.related,
        "commit": (skill.commit or "")[:10],
    }
    return {key: value for key, value in data.items() if value}


def _asset(name: str) -> Markup:
    return Markup((resources.files(__package__) / "page" / name).read_text(encoding="utf-8"))


def _hash(asset: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(asset.encode()).digest()).decode()}'"


def _cost(cost: Cost) -> str:
    return f"{cost.tokens:,.0f} tokens" if cost.usd is None else format_cost(cost.usd)


def _diff_class(line: str) -> str:
    if line.startswith(("diff ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null", "@@")):
        return "place"
    return {"+": "added", "-": "removed"}.get(line[:1], "")


def _difference_range(comparisons: Iterable[Comparison]) -> float:
    """How far each side of zero the axis must go: a round number of points."""
    widest = max((max(-it.difference.low, it.difference.high) for it in comparisons), default=0)
    return max(math.ceil(widest * 5), 1) / 5
