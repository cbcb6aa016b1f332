"""Filings, transcripts and notes: parsing them into passages, and handling those as one document."""
