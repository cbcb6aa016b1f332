"""How any read is bound to a caller and a time, and how any write is planned and committed."""
