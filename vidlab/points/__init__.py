"""Named positions over time."""
