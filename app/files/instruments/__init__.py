"""A security master in a file, as versions of instruments. No server is involved."""
