"""The verdict runner: told by id which tests to run, it reports through the runner's hooks.

It starts in one of three modes:

- `fresh` runs one request and ends;
- `early` loads pytest and its plugins, and forks for each request before any conftest loads;
- `warm` collects as well, and forks for each request with the changed functions swapped in.

The entry here is pytest's. `unittests.verdicts` has the same modes.
"""
