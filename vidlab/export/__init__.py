"""Code that does what a recipe does, one file a target."""
