"""Compatibility with the callers of the FinAgent memory service, here called the original service.

It translates their requests into ordinary operations, and the replies back. No adapter imports this package.
"""
