"""Skills, their files and their freshness."""
