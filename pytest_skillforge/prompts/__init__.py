"""Prompt templates, shipped as package data. An undefined variable is an error."""

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("pytest_skillforge", "prompts"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, /, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.jinja").render(**values).strip()
