"""Isolation for altered code: one file for each back end."""
