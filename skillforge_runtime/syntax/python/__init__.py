"""Python's syntax, through `ast`."""
