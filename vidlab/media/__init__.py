"""Reading and writing frames. Knows no recipe."""
