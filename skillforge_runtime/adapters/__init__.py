"""One module for each agent framework."""
