"""A lab on a Ray cluster."""
