"""One table of operations, and the adapters that serve it over REST, MCP and A2A.

`operations` declares them, and `table` adds those of `legacy` and of extensions. Each adapter reads a request
with `wire`, and calls its operation through `dispatch`.
"""
