"""pytest: finding, tracing and running its tests."""
