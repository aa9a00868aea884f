"""Paths, limits, ids and text."""
