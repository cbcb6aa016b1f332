"""The HTTP server, and the middleware in front of the protocols: guards, authentication, limits, metrics."""
