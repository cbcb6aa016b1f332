"""The built-in operations, one module for each subject. `table.py` lists these modules."""
