"""Reading the values in a file's cells: numbers, lists and dates."""
