"""Turning recurring patterns into lessons, and answering questions from memory."""
