"""The replay stage: past fixes, undone on today's code, become practice issues."""
