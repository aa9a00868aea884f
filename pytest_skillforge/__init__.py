"""What makes skills. Used through `pytest --skillforge-trace` and `skillforge-synth`.

The modules of this package are internal. pytest imports this file on every run: keep it empty.
"""
