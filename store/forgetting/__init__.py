"""Erasing content for good, with every copy of it. This alone changes what past reads return."""
