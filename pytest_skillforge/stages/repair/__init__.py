"""The repair stage: an agent works on an issue, and tests grade it."""
