"""The `finagent-memory` command, but it saves even small spaces to disk, as a short trial has no others."""

from finagent_memory.app.cli import main
from finagent_memory.store.ledger import saving

saving.LARGE_EVENTS = 1
saving._PASS_SECONDS = saving._REST_PER_SECOND_OF_WORK = 1

main()
