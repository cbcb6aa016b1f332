"""Changing what is believed: corrections, retractions, disputes, verdicts and sharing."""
