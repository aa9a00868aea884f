"""Python: probes, units to rewrite, and splicing."""
