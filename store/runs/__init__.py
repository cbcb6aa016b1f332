"""Backtests: creating, forking, advancing, promoting and deleting runs."""
