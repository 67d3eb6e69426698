"""Exams: which arrangements are set, and their scenes."""
