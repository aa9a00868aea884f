"""Choosing and delivering skills."""
