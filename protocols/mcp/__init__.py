"""The operations as MCP tools, and memories as MCP resources."""
