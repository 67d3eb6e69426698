"""Sitting an exam: loading a solution, its process and limits, and the run loop."""
