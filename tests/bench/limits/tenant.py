"""The tenant in which a case runs at one size."""

from msgspec import Struct, json

from tests.bench.client import CallFailed
from tests.bench.limits.inputs import sentence
from tests.bench.limits.requests import OPERATIONS, encode

OWNER = {"pool_id": "desk", "agent_id": "trader"}
SESSION = {"session_id": "research"}


class Identified(Struct):
    memory_id: str


class _Changes(Struct):
    memory_id: str | None = None
    memories: list[Identified] = []
    forgotten: list[str] = []


class Tenant:
    """Its agent makes the calls that an agent may. Its admin makes the others, and owns the runs."""

    def __init__(self, service, share):
        self._service, self._share = service, share
        admin = service.new_tenant()
        self.admin_secret, self._agent_secret = admin.secret, admin.key(**OWNER).secret
        admin.close()
        self.memory_ids = []  # stored over REST, and not forgotten since

    def size(self, largest):
        """This tenant's share of a largest size."""
        return max(1, round(largest * self._share))

    def times(self, largest):
        return range(self.size(largest))

    def client(self, operation):
        needs, subject = OPERATIONS[operation].needs, OPERATIONS[operation].subject
        by_agent = needs in ("read", "write", "amend") and subject not in ("runs", "experiments")
        return self._service.client(self._agent_secret if by_agent else self.admin_secret)

    def accept(self, operation, reply):
        """Raises `CallFailed` for a refusal. Notes the memories that must read back afterwards."""
        if refusal := reply.refusal:
            raise CallFailed(f"{operation}: {refusal}")
        if reply.protocol == "REST" and operation.startswith(("create_memor", "forget_")):
            changes = json.decode(reply.body, type=_Changes)
            stored = [changes.memory_id] if changes.memory_id else [m.memory_id for m in changes.memories]
            forgotten = set(changes.forgotten)
            self.memory_ids = [each for each in self.memory_ids + stored if each not in forgotten]

    def call(self, operation, /, client=None, **arguments):
        """The reply's body."""
        reply = encode(operation, arguments).send(client or self.client(operation))
        self.accept(operation, reply)
        return reply.body

    def ask(self, operation, /, **arguments):
        return json.decode(self.call(operation, **arguments))

    def memory(self, **fields):
        """Stores one, and gives its id."""
        return self.memories(1, **fields)[0]

    def memories(self, count, **fields):
        memories = [{"text": sentence(number)} | fields for number in range(count)]
        self.call("create_memories", memories=memories, on_duplicate="keep")
        return self.memory_ids[-count:]

    def agent_in(self, run_id):
        return self._service.client(self.ask("create_key", **OWNER, run_id=run_id)["secret"])

    def run(self, memories=0):
        """Creates a run whose agent has stored so many memories, and gives its id."""
        run_id = self.ask("create_run", name="limits", clock="2024-01-01")["run_id"]
        if memories:
            agent = self.agent_in(run_id)
            agent.store_all([{"text": sentence(number), "payload": number} for number in range(memories)])
            agent.close()
        return run_id
