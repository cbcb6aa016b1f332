"""Blind runs, whose keys see aliases for companies, and days since the run's start for dates.

The ledger holds real names. A request is translated on its way in, and its reply on its way out.
"""
