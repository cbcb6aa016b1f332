"""What the tests of forgetting share."""

ALPHA = {"pool_id": "alpha", "agent_id": "alpha"}


async def id_of(write):
    return (await write)["memory_id"]


async def nodes_containing(graph, desk, marker):
    """How many of the tenant's nodes hold the marker in any property."""
    rows = await graph(
        """MATCH (n:LedgerEvent) WHERE n.ledger STARTS WITH $tenant AND n.seq > 0 RETURN properties(n)
        UNION ALL MATCH (n:LedgerRequest) WHERE n.ledger STARTS WITH $tenant RETURN properties(n)
        UNION ALL MATCH (n:MemoryReceipt {tenant_id: $tenant}) RETURN properties(n)""",
        tenant=desk.tenant_id,
    )
    return sum(marker in str(row) for row in rows)
