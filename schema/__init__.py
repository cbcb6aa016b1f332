"""Request and reply types, errors, limits and Neo4j migrations. Depends only on msgspec."""
