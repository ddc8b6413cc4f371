"""Avro files. They are turned into Arrow data, and read as Parquet is."""
