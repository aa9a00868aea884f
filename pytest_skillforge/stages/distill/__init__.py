"""The distill stage: trajectories become skills."""
