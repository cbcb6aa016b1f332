"""DataFrames, in and out. pandas and Polars are imported only when a frame of theirs is asked for."""
