"""A feed says which files go to which table, and what their rows must look like."""

from dropload.feeds.column import Column, ColumnType
from dropload.feeds.feed import Feed
from dropload.feeds.folder import load_feeds
from dropload.feeds.summary import Measure, Summary

__all__ = ["Column", "ColumnType", "Feed", "Measure", "Summary", "load_feeds"]
