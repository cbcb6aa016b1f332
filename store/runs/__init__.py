"""Backtests: creating, forking, stepping, promoting and deleting runs."""
