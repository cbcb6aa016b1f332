"""The graph's constraints and indexes, as numbered migrations.

A store records how many of them have been applied. Every statement must be safe to run twice, because a
crash or a second replica may repeat a migration. Released migrations never change: add one.
"""

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE CONSTRAINT memory_store_unique IF NOT EXISTS FOR (s:MemoryStore) REQUIRE s.name IS UNIQUE",
        "CREATE CONSTRAINT ledger_head_unique IF NOT EXISTS FOR (h:LedgerHead) REQUIRE h.ledger IS UNIQUE",
        "CREATE CONSTRAINT ledger_event_unique IF NOT EXISTS FOR (e:LedgerEvent)"
        " REQUIRE (e.ledger, e.seq) IS UNIQUE",
        "CREATE INDEX ledger_shelf_idx IF NOT EXISTS FOR (e:LedgerEvent) ON (e.ledger, e.shelf, e.seq)",
        "CREATE INDEX ledger_key_idx IF NOT EXISTS FOR (e:LedgerEvent) ON (e.key_hash)",
        "CREATE CONSTRAINT ledger_request_unique IF NOT EXISTS FOR (r:LedgerRequest)"
        " REQUIRE (r.ledger, r.key) IS UNIQUE",
        "CREATE INDEX memory_receipt_idx IF NOT EXISTS FOR (r:MemoryReceipt)"
        " ON (r.tenant_id, r.run_id, r.shown_at)",
        "CREATE CONSTRAINT memory_id_unique IF NOT EXISTS FOR (m:Memory) REQUIRE m.memory_id IS UNIQUE",
        "CREATE INDEX memory_timestamp_idx IF NOT EXISTS FOR (m:Memory) ON (m.timestamp)",
        "CREATE INDEX memory_agent_idx IF NOT EXISTS FOR (m:Memory) ON (m.agent_id)",
        "CREATE INDEX memory_type_idx IF NOT EXISTS FOR (m:Memory) ON (m.memory_type)",
        "CREATE CONSTRAINT agent_key_unique IF NOT EXISTS FOR (a:Agent) REQUIRE a.agent_key IS UNIQUE",
        "CREATE INDEX agent_id_idx IF NOT EXISTS FOR (a:Agent) ON (a.agent_id)",
    ),
    # Events may now hold fields and tombstones that the first release would misread. Raising the version
    # makes that release refuse the store.
    (
        "CREATE CONSTRAINT instrument_key_unique IF NOT EXISTS FOR (i:Instrument)"
        " REQUIRE i.instrument_key IS UNIQUE",
        "CREATE INDEX instrument_symbol_idx IF NOT EXISTS FOR (i:Instrument) ON (i.symbol)",
        "CREATE CONSTRAINT instrument_sync_unique IF NOT EXISTS FOR (s:InstrumentSync)"
        " REQUIRE s.tenant_id IS UNIQUE",
    ),
)
