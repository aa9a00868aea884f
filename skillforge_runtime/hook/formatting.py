"""The text that an agent receives.

It is worded as facts about the project, since hosts may treat commands as prompt injection, and
adds no angle brackets, which Gemini CLI escapes.
"""

from skillforge_runtime.search.ranking import Match

TASK_HEADING = "\n\nNotes on this repository that may bear on the task (from SkillForge):\n"
CODE_HEADING = "\n\nNotes on the code just touched (from SkillForge):\n"


def format_skill(match: Match) -> str:
    skill = match.skill
    labels: list[str] = [skill.origin]
    if skill.verified:
        labels.append("verified")
    if match.freshness == "drifted":
        labels.append("drifted: the code has changed since this was written")
    # The label gives the path, so a related entity in the same file need not repeat it.
    same_file = f"Related: {match.entity.path}::"
    lines = skill.text.strip().replace(same_file, "Related: ").splitlines()
    # Indented, so that no line of a skill can pass for another skill's label.
    text = "\n  ".join(lines)
    return f"- {match.entity} ({', '.join(labels)})\n  {text}\n"
