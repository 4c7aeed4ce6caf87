"""Many clips at once: the training loader, and jobs over many files."""
