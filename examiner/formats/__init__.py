"""Other tools' files: hand-ins that we read, and exports that we write."""
