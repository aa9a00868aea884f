"""Drives Vitest, Jest, Mocha and node:test. The files in `hooks` run inside them."""
