"""Scripts that run inside a container, each by itself."""
