"""Live events. A subscriber is a cursor in the ledger: nothing is queued for it, so it cannot fall off."""
