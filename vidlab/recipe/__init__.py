"""Values, steps, the plan and the recipe file. No pixels."""
