"""This process's cached copy of each ledger, and keeping it in step with Neo4j."""
