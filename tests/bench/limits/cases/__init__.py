"""The cases, in the order in which they run. One that changes a tenant's data follows those that read it."""

from tests.bench.limits.cases import (
    administration,
    documents,
    entries,
    experiments,
    instruments,
    original,
    reading,
    storing,
    trust,
)

_PARTS = (storing, reading, original, entries, administration, trust, documents, instruments, experiments)
CASES = [case for part in _PARTS for case in part.CASES]

WITHOUT_A_CASE = {
    **dict.fromkeys(
        ("who_am_i", "health_check", "list_grants", "list_policies", "list_tenants"),
        "It takes no input.",
    ),
    **dict.fromkeys(
        ("list_keys", "revoke_key", "revoke_grant", "get_run", "move_clock", "create_tenant"),
        "It takes only an id or a time, and touches no content.",
    ),
    "create_tenant_key": "It takes only an id, and touches no content.",
    "answer_question": "It needs an LLM, which the default settings lack. Its own work is get_context's.",
}
