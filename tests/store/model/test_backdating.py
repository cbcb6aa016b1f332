"""After random backdated writes, a read of the past equals that of a store with no future."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from tests.desk import Refused
from tests.store.model.comparison import EVERYTHING
from tests.store.model.memory import NEVER, POOLS
from tests.store.model.seeding import seeded

TEXTS = ["Copper demand grew 5 percent", "Copper demand grew 7 percent", "Oil supply is tight", "Gold is bid"]
LAST_DAY = 9


def time(day):
    return (datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=day)).strftime("%Y-%m-%dT%H:%M:%SZ")


def history(random, verbs, length, days):
    """Steps that name their target by the number of the step that made it."""
    steps = []
    for _ in range(length):
        makers = [n for n, step in enumerate(steps) if step["verb"] in ("store", "correct", "share")]
        verb = random.choice(verbs) if makers and random.random() < 0.65 else "store"
        target, other = (random.choice(makers[-4:]), random.choice(makers)) if makers else (None, None)
        # Mostly after its target, so that most steps are accepted.
        earliest = steps[target]["day"] if verb != "store" and random.random() < 0.9 else 0
        steps.append(
            {
                "verb": verb,
                "target": target,
                "other": other,
                "day": random.choice([day for day in days if day >= earliest]),
                "author": random.choice(list(POOLS)),
                "visibility": random.choice(["private", "pool", "tenant"]),
                "text": random.choice(TEXTS),
                "kind": random.choice(["note", "note", "lesson"]),
                "fact": random.choice([None, "demand", "demand", "supply"]),
                "valid_from": random.randint(0, 4),
                "valid_to": random.choice([NEVER, NEVER, random.randint(5, LAST_DAY)]),
            }
        )
    return steps


class Subject:
    """A real tenant that takes steps."""

    @classmethod
    async def open(cls, server):
        self = cls()
        self.desk = await server.desk()
        self.actors = {name: await self.desk.key(pool, name, "ingester") for name, pool in POOLS.items()}
        self.actors["admin"] = self.desk.admin
        self.made = {}
        return self

    async def take(self, number, step):
        """The status of the refusal, if there is one."""
        try:
            self.made[number] = await self._take(step)
        except Refused as refused:
            return refused.status

    async def _take(self, step):
        verb, when = step["verb"], {"known_at": time(step["day"])}
        if verb == "store":
            period = {name: time(step[name]) for name in ("valid_from", "valid_to") if step[name] != NEVER}
            fields = {name: step[name] for name in ("text", "kind", "visibility")}
            return await self.actors[step["author"]].store(**fields, **period, **when, fact_key=step["fact"])
        target = self.made[step["target"]]
        author, memory = self.actors[target["agent_id"]], {"memory_id": target["memory_id"]}
        if verb == "decide":
            decision = await author.store(
                step["text"], kind="decision", visibility="pool", derived_from=[target["memory_id"]], **when
            )
            outcome = {"value": step["valid_from"] - 2, "known_at": time(step["day"] + step["valid_from"])}
            return await author.call("record_outcome", memory_id=decision["memory_id"], **outcome)
        if verb == "link":
            ends = {"target_memory_id": self.made[step["other"]]["memory_id"]}
            return await author.call("link_memories", source_memory_id=target["memory_id"], **ends, **when)
        actor = {"verify": self.desk.admin, "reject": self.desk.admin, "dispute": self.actors[step["author"]]}
        more = {"correct": {"text": step["text"]}, "share": {"visibility": "tenant"}}.get(verb, {})
        return await actor.get(verb, author).call(
            f"{verb}_memory", **memory, **when, **more, reason="Because"
        )


CHANGES = [
    "retract",
    "expire",
    "dispute",
    "verify",
    "verify",
    "reject",
    "correct",
    "correct",
    "share",
    "share",
]


async def everything_read(subject, reader, day):
    """Every read, with ids numbered as they first appear, and without what may differ between stores."""
    actor, basis = subject.actors[reader], {"as_of": time(day)}
    listed = await actor.call("list_memories", **basis, **EVERYTHING)
    ranking = {"query": "copper demand", "outcome_weight": 0.5, "half_life_days": 3, **basis}
    replies = [
        listed,
        await actor.call("search_memories", **ranking, limit=3, expand=True, explain=True),
        await actor.call("get_context", **ranking),
        await actor.call("get_facts", fact_key="demand", series=True, **basis),
        *[await actor.call(name, **basis) for name in ("count_memories", "get_trending", "get_timeline")],
        await actor.call("list_tombstones", **basis),
    ]
    for memory in listed["memories"][-2:]:
        for name in ("get_history", "get_related", "get_derived"):
            replies.append(await actor.call(name, memory_id=memory["memory_id"], **basis))

    def comparable(members):
        return {name: value for name, value in members.items() if name not in ("basis", "seq", "recorded_at")}

    numbers = {}
    text = json.dumps(json.loads(json.dumps(replies), object_hook=comparable), indent=1)
    return re.sub(r"[0-9a-f-]{36}", lambda found: str(numbers.setdefault(found[0], len(numbers))), text)


@seeded(6)
@given(st.randoms(use_true_random=True))
async def test_later_known_data_in_any_order_changes_no_earlier_read(server, random):
    without, with_future = await Subject.open(server), await Subject.open(server)
    steps = history(random, [*CHANGES, "decide", "decide", "link"], 40, range(LAST_DAY))
    cut_off = 4
    for number, step in enumerate(steps):
        with suppress(KeyError):  # Its target was refused, or lies in the future.
            await with_future.take(number, step)
        if step["day"] <= cut_off:
            with suppress(KeyError):
                await without.take(number, step)

    for reader, day in [("admin", cut_off), ("ann", cut_off), ("cat", 2)]:
        assert await everything_read(with_future, reader, day) == await everything_read(
            without, reader, day
        ), steps
    assert await everything_read(with_future, "admin", 20) != await everything_read(without, "admin", 20)
