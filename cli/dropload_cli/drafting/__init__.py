"""Drafts a feed from a file. Unlike a load, a draft may guess, since a person reads it next."""
