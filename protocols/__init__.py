"""One table of operations, and the adapters that serve it over REST, MCP and A2A."""
