"""Asking a model, and paying for each reply once."""
