"""Changing a stored memory's status or audience: corrections, retractions, disputes, verdicts, sharing."""
