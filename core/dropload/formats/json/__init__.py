"""JSON Lines, and documents, which are read as their records on a line each."""
