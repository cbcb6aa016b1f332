"""The security master, and what is known of each company."""
