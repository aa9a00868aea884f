"""The files through which `skillforge-synth trace` and its plugin talk."""

PLAN = "plan.json"
COLLECTION = "collection.json"
RUNNING = "running-"  # and a process id; holds the position of the test that is under way
