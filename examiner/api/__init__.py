"""The Python API. Its arguments are the commands' options, by the same names."""
