"""Practice issues: their records and problem statements."""
