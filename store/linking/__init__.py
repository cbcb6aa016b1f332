"""Finding companies in a text. It is told which names are known, and knows nothing of ledgers."""
