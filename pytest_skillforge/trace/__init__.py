"""The trace stage: which lines and entities each test runs."""
