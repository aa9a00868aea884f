"""The synth stage: blind rewrites whose honest mistakes become practice issues."""
