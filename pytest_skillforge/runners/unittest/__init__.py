"""unittest, and the Django programs that build on it: `manage.py test` and `runtests.py`."""
