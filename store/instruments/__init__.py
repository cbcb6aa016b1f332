"""The security master: keeping it, reading it, and the dossier of one company."""
