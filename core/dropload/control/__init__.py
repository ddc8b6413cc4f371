"""The control plane: which feed takes a file, and seeing each load through to an outcome."""
