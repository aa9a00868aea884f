"""The verdict runner: pytest, told by id which tests to run, reporting through its hooks.

It starts in one of three modes:

- `fresh` runs one request and ends;
- `early` loads pytest and its plugins, and forks for each request before any conftest loads;
- `warm` collects as well, and forks for each request with the changed functions swapped in.
"""
