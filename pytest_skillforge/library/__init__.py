"""Writing, editing and exchanging the skills in `.skillforge/skills/`."""
