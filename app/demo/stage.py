"""What every scene of the demo uses: the desk's members, the sample, and a way to print."""

import csv
from collections.abc import Callable
from pathlib import Path

from ...client import MemoryClient
from ...schema.fields import Role
from ...schema.memories import Memory


class Stage:
    def __init__(
        self, admin: MemoryClient, heading: Callable[[str], None], say: Callable[[str], None]
    ) -> None:
        def member(pool_id: str, agent_id: str, role: Role = "agent") -> MemoryClient:
            return admin.with_key(admin.create_key(pool_id, agent_id, role=role).secret)

        self.admin, self.heading, self.say = admin, heading, say
        self.feed = member("data", "newswire", "ingester")
        self.alpha = member("alpha", "momentum")
        self.colleague = member("alpha", "value")
        self.risk = member("risk", "limits")

    def answer(self, label: str, memories: list[Memory]) -> None:
        self.row(label, "; ".join(memory.text for memory in memories) or "nothing")

    def row(self, label: str, text: str) -> None:
        self.say(f"  {label:<18}{text}")


def sample(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def headlines() -> list[dict[str, str]]:
    return list(csv.DictReader(sample("headlines.csv").splitlines()))
