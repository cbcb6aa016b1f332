"""The program around the store and the protocols: settings, HTTP server, managed Neo4j and commands."""
