"""All Cypher. No other package imports the driver."""
