"""Suites that unittest or Django runs.

The project's own program sets everything up: `python -m unittest`, `manage.py test` or
`runtests.py`. We take over only where it would run the tests that it has loaded.
"""
