"""Making an exam of a user's own pictures, depth, masks and camera file."""
