"""One folder for each test runner."""
