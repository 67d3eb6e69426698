"""The saved run: starting, resuming, marking again, and its notes."""
