"""Filings, transcripts and notes."""


class DocumentOperations:
    pass
