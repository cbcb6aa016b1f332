"""One reader for each format. Each turns a file into blocks, and fetches nothing that the file refers to."""
