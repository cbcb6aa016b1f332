"""Access to Neo4j. Every Cypher statement is here, and no other package imports the driver."""
