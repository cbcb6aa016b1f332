"""The store as plain files: backups, the mirror, and restoring from either."""
