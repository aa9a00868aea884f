"""Records the lines that each test runs."""
