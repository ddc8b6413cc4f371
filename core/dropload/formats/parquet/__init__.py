"""Reads Parquet."""
