"""Workbooks. A sheet is written out as text, and read by the rules for CSV."""
