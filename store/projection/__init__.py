"""A space's memories as in-memory columns, and what one caller sees of them at one time."""
