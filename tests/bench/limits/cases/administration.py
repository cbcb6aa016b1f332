"""Keys, policies, runs and the audit log."""

from finagent_memory.schema.limits import BATCH_SIZE, LABEL_CHARS, NAME_CHARS, PAGE_SIZE, QUERY_CHARS
from tests.bench.limits.case import Case
from tests.bench.limits.cases.reading import full_page
from tests.bench.limits.cases.storing import LARGE_PAYLOADS, MANY_MEMORIES
from tests.bench.limits.inputs import words


def _names(*fields):
    return lambda t: {field: words(t.size(NAME_CHARS) + 5)[:NAME_CHARS] for field in fields}


def _with_receipts(t):
    t.memory()
    query = words(QUERY_CHARS)
    for _ in t.times(PAGE_SIZE):
        t.call("search_memories", query=query)
    return full_page(t)


def _run_id(t):
    return t.ask("list_runs")["runs"][0]["run_id"]


_FORK = Case(
    "create_run",
    "a fork of 5,000 memories",
    lambda t: {"name": words(t.size(LABEL_CHARS)), "fork_from": t.run(t.size(BATCH_SIZE))},
    beyond="name",
)

CASES = [
    Case("create_key", "the longest names", _names("pool_id", "agent_id"), beyond="agent_id"),
    Case("create_grant", "the longest names", _names("pool_id", "reader_pool_id"), beyond="pool_id"),
    Case(
        "set_policy",
        "the longest names",
        lambda t: {"visibility": "private", "review_kinds": ["lesson"], **_names("pool_id", "agent_id")(t)},
        beyond="pool_id",
    ),
    _FORK,
    Case("promote_run", "5,000 memories", lambda t: {"run_id": _run_id(t)}, beyond="run_id", after=_FORK),
    Case("delete_run", "5,000 memories", lambda t: {"run_id": t.run(t.size(BATCH_SIZE))}, beyond="run_id"),
    Case("list_events", "a page of 1,000", full_page, beyond="limit", after=MANY_MEMORIES),
    Case("list_events", "400 payloads of 1 MiB", full_page, beyond="limit", after=LARGE_PAYLOADS),
    Case("verify_ledger", "400 payloads of 1 MiB", lambda t: {}, beyond="hash", after=LARGE_PAYLOADS),
    Case("list_receipts", "1,000 of the longest query", _with_receipts, beyond="limit"),
]
