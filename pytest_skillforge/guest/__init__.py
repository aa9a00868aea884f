"""Code that runs in the suite's interpreter: Python 3.9+, relative imports only."""
