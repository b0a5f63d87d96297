"""From bytes to cells, as they were typed."""
