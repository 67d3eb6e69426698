"""Ranking runs of one exam, with intervals. Values in, values out: no files and no printing."""
