"""What the runners for Python share."""
