"""Skills as an Agent Skills folder (https://agentskills.io/specification), for tools without hooks.

It is one skill for the whole repository, because hosts keep every description in the context.
"""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pytest_skillforge.base import SkillForgeError, prune, read_user_text, write_atomically
from skillforge_runtime.base import shortened
from skillforge_runtime.hook import format_skill
from skillforge_runtime.search import Match

NAME = "skillforge-notes"
_MARK = "<!-- Written by `skillforge-synth export agent-skills`, which replaces this file. -->"
# The specification advises under 500 lines and 5,000 tokens for SKILL.md.
_MAX_LINES = 400
_MAX_CHARACTERS = 14_000


def export_agent_skills(matches: Sequence[Match], project: str, skills_folder: Path) -> Path:
    """Write the folder and return it. Files there that SkillForge did not write stay."""
    if skills_folder.is_file():
        raise SkillForgeError(f"{skills_folder} is a file.", "Name a folder with --output.")
    folder = skills_folder / NAME
    files = {folder / name: text for name, text in _files(matches, project).items()}
    ours = {path for path in folder.rglob("*.md") if _MARK in read_user_text(path)}
    for path in files:
        if path.exists() and path not in ours:
            raise SkillForgeError(
                f"{path} exists, and SkillForge did not write it.",
                "Move it away, or choose another folder with --output.",
            )
    for path, text in files.items():
        if path not in ours or read_user_text(path) != text:
            write_atomically(path, text.encode())
    for path in ours - files.keys():
        prune(path, folder)
    return folder


def _files(matches: Sequence[Match], project: str) -> dict[str, str]:
    by_file: dict[str, list[Match]] = defaultdict(list)
    for match in sorted(matches, key=lambda it: (it.entity, it.skill.origin, it.skill.kind)):
        by_file[match.entity.path].append(match)
    notes = {
        path: f"## {path}\n\n{''.join(map(format_skill, found))}" for path, found in by_file.items()
    }
    head = _head(project, list(by_file))
    if _fits(everything := "\n".join([head, *notes.values()])):
        return {"SKILL.md": everything}
    guide = (
        f"{head}\nThe notes on a source file are in `references/<its path>.md`, beside this file. "
        "To find code from a symptom, search `references/` for the error or the name.\n"
    )
    links = "".join(f"- [{path}](<references/{path}.md>)\n" for path in notes)
    return {
        "SKILL.md": f"{guide}\n{links}" if _fits(guide + links) else guide,
        **{f"references/{path}.md": f"{_MARK}\n\n{text}" for path, text in notes.items()},
    }


def _head(project: str, paths: Sequence[str]) -> str:
    folders = dict.fromkeys(path.rpartition("/")[0] or path for path in paths)
    description = (
        f"Pitfalls, failure symptoms and checking tests for the functions of {project}. "
        f"Use before changing or debugging code in {shortened(', '.join(folders), 300)}."
    )
    # Readers find the end of the front matter by its dashes, even inside quotes.
    quoted = json.dumps(re.sub("-{3,}", "-", description), ensure_ascii=False)
    return (
        f"---\nname: {NAME}\ndescription: {quoted}\n---\n{_MARK}\n\n# Notes on {project}\n\n"
        "A measured note records what the tests did when a piece of code was switched off. "
        "A learned note comes from practice on this repository.\n"
    )


def _fits(text: str) -> bool:
    return len(text) <= _MAX_CHARACTERS and text.count("\n") <= _MAX_LINES
