"""One module for each agent framework and for each host of command hooks."""
