"""Turning the rows of a table into memories, and storing them. Files and DataFrames share these rules."""
