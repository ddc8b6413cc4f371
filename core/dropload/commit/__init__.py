"""The commit: what a feed's loads do to its tables, and the one transaction that does it."""
