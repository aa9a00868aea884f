"""Running tests and commands on altered copies of a snapshot."""
