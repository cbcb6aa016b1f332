"""A graph with everything that the FinAgent memory service's five writers leave behind."""

import json
from uuid import uuid4

from neo4j import AsyncGraphDatabase

SCHEMA = [
    "CREATE CONSTRAINT memory_id_unique FOR (m:Memory) REQUIRE m.memory_id IS UNIQUE",
    "CREATE CONSTRAINT agent_id_unique FOR (a:Agent) REQUIRE a.agent_id IS UNIQUE",
    "CREATE CONSTRAINT strategy_id_unique FOR (s:Strategy) REQUIRE s.strategy_id IS UNIQUE",
    "CREATE FULLTEXT INDEX memory_content_index FOR (m:Memory) ON EACH [m.content_text, m.summary]",
    "CREATE FULLTEXT INDEX memory_search_index FOR (m:Memory) ON EACH [m.summary, m.keywords]",
    "CREATE INDEX memory_timestamp_index FOR (m:Memory) ON (m.timestamp)",
    "CREATE INDEX memory_agent_id FOR (m:Memory) ON (m.agent_id)",
    "CREATE INDEX memory_type_idx FOR (m:Memory) ON (m.memory_type)",
    "CREATE INDEX memory_keyword_index FOR (m:Memory) ON (m.keywords)",
]

NODES = """
CREATE (current:Memory {
    memory_id: $id + 'current', agent_id: 'momentum', memory_type: 'alpha_signal', content: $content,
    content_text: 'nvda broke out on volume breakout nvda momentum', summary: 'Breakout',
    keywords: ['NVDA', 'momentum'], timestamp: datetime('2025-07-24T15:30:00.123456789Z'),
    created_at: datetime('2025-07-24T15:30:00.123456789Z'), event_type: 'ALPHA_SIGNAL', log_level: 'INFO',
    session_id: 's1', lookup_count: 4})
CREATE (older:Memory {
    memory_id: $id + 'older', query: 'Value at risk breached its limit', keywords: ['var'], summary: 'Breach',
    agent_id: 'var_agent', event_type: 'USER_QUERY', log_level: 'WARNING', lookup_count: 0,
    timestamp: '2025-07-01T09:30:00.250000'})
CREATE (batch:Memory {
    memory_id: $id + 'batch', timestamp: '2025-07-02T10:00:00', lookup_count: 0,
    title: 'Copper inventories fell',
    tonnes: 1200, ratio: 0.0 / 0.0, seq: 7, hash: 'theirs', due: date('2025-08-01')})
CREATE (seed:Memory:Sample {
    memory_id: $id + 'seed', query: 'Utilities are defensive', keywords: ['sector'], summary: 'A sample',
    agent_id: 'system', event_type: 'SYSTEM_INIT', timestamp: datetime('2025-06-01T00:00:00+02:00'),
    lookup_count: 0})
CREATE (setup:Memory {
    memory_id: $id + 'setup', agent_id: 'reversion', memory_type: 'strategy', keywords: ['pairs'],
    content: 'Pairs revert within five days', timestamp: datetime('2025-05-01T12:00:00Z')})
CREATE (timeless:Memory {memory_id: $id + 'timeless', query: 'Gold rallied', timestamp: 'last Tuesday'})
CREATE (:Memory {query: 'No id', timestamp: '2025-07-02T10:00:00'})
CREATE (:Agent {agent_id: 'momentum', memory_count: 1})
CREATE (agent:Agent {agent_id: 'reversion', pool_id: 'alpha_pool'})
CREATE (agent)-[:CREATED_MEMORY]->(setup), (agent)-[:USES_STRATEGY]->(:Strategy {strategy_id: $id})
CREATE (current)-[:ANALYZED_BY {by: 'a quant'}]->(:CustomAnalysis {analysis_id: $id, at: datetime()})
CREATE (current)-[:RELATES_TO {created_at: datetime('2025-07-25T00:00:00Z'), weight: 2}]->(older)
CREATE (current)-[:RELATES_TO {created_at: datetime('2025-07-26T00:00:00Z')}]->(older)
CREATE (older)-[:SIMILAR_TO]->(batch), (older)-[:SIMILAR_TO]->(timeless), (seed)-[:CLARIFIES]->(seed)
"""

CONTENT = {
    "query": "NVDA broke out on volume",
    "summary": "Breakout",
    "keywords": ["NVDA", "momentum"],
    "event_type": "ALPHA_SIGNAL",
    "log_level": "INFO",
    "session_id": "s1",
    "correlation_id": None,
    "strength": 0.8,
}

# shape -> text, and its time when those without a zone are New York's
MEMORIES = {
    "current": ("NVDA broke out on volume", "2025-07-24T15:30:00.123456Z"),
    "older": ("Value at risk breached its limit", "2025-07-01T13:30:00.250000Z"),
    "batch": ("Copper inventories fell", "2025-07-02T14:00:00Z"),
    "seed": ("Utilities are defensive", "2025-05-31T22:00:00Z"),
    "setup": ("Pairs revert within five days", "2025-05-01T12:00:00Z"),
}


async def cypher(neo4j, statement, **parameters):
    """The rows of a statement, as lists."""
    async with AsyncGraphDatabase.driver(
        neo4j.uri,
        auth=(neo4j.user, neo4j.password),
        notifications_min_severity="OFF",
        telemetry_disabled=True,
    ) as driver:
        records, _, _ = await driver.execute_query(statement, parameters, database_=neo4j.database)
    return [record.values() for record in records]


async def build(neo4j):
    """Returns the prefix of its ids."""
    prefix = f"{uuid4().hex}-"
    for statement in SCHEMA:
        await cypher(neo4j, statement)
    await cypher(neo4j, NODES, id=prefix, content=json.dumps(CONTENT))
    return prefix
