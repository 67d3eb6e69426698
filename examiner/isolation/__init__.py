"""A solution's own process: the wire to it, its limits and the sandbox."""
