import pytest
from neo4j import AsyncGraphDatabase


@pytest.fixture(scope="session")
async def graph(neo4j):
    """`await graph(cypher, **parameters)`: the rows of a statement run behind the service's back."""
    async with AsyncGraphDatabase.driver(
        neo4j.uri,
        auth=(neo4j.user, neo4j.password),
        notifications_min_severity="OFF",
        telemetry_disabled=True,
    ) as driver:

        async def run(statement, **parameters):
            result = await driver.execute_query(statement, parameters, database_=neo4j.database)
            return [record.values() for record in result.records]

        yield run
