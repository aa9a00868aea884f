"""One module for each agent that runs command hooks."""
