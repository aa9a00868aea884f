"""Definitions and fingerprints of source files."""
