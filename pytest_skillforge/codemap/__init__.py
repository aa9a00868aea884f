"""Facts about the code, which can be worked out again at any time."""
