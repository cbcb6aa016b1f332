"""The Neo4j that the service runs for itself when NEO4J_URI is unset."""
