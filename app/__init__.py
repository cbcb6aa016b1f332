"""The process: settings, the ASGI application, the managed Neo4j and the command line."""
