"""Finding, loading and training a solution."""
