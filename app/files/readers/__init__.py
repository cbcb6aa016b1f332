"""One reader for each file format. All of them yield the same rows."""
