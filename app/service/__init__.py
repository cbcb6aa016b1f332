"""Starting, stopping, checking and backing up the service."""
