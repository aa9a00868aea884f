"""Drives the Go toolchain: each package's test binary is built once, and started for each test."""
