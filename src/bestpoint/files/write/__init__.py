"""New values in the layout that was read."""
