"""The name, version and summary that the service reports on every protocol."""

from importlib.metadata import version

NAME = "finagent-memory"
VERSION = version(NAME)
SUMMARY = "Scoped, point-in-time memory for a desk of trading agents."
