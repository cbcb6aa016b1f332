"""The operations of both clients, one module per subject."""
