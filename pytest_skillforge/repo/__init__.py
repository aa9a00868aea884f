"""The user's repository: git, file listings, snapshots and patches."""
