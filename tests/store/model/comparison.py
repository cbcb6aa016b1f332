"""Taking a history in the model and in a real tenant, and checking that the two agree."""

import json
import re

import pytest

from tests.desk import Refused
from tests.store.model.histories import DAYS
from tests.store.model.memory import POOLS, PRESENT, SERVED, WITHDRAWN, may_read
from tests.store.model.subject import Subject
from tests.store.model.tenant import Tenant

EVERYTHING = {
    "status": ["pending", *SERVED, *WITHDRAWN],
    "validity": ["upcoming", "current", "superseded", "expired"],
}
READS_AT_THE_END = 4


async def compare(server, steps, random):
    comparison = Comparison(Subject(await server.desk()))
    try:
        for step in steps:
            await comparison.take(step)
        await comparison.check_the_end(random)
    except Exception as error:
        error.add_note("\n".join(["After these steps:", *map(repr, comparison.taken)]))
        raise


class Comparison:
    def __init__(self, subject):
        self.subject, self.model, self.taken = subject, Tenant(), []

    def now(self, run):
        return self.model.runs[run].clock if run else PRESENT + self.taken[-1].number

    def overseer(self, run):
        return self.model.runs[run].owner if run else "admin"

    async def read(self, reader, run, operation, **arguments):
        """In a run, an agent uses its run key, and the owner names the run."""
        if reader in POOLS:
            return await (await self.subject.actor(reader, run)).call(operation, **arguments)
        actor = await self.subject.actor(reader)
        return await actor.call(operation, run_id=self.subject.ids.get(run), **arguments)

    async def take(self, step):
        self.taken.append(step)
        remaining = self.model.remaining()
        expected, reply = self.model.take(step), await self.subject.take(step)
        if isinstance(expected, int) or isinstance(reply, int):
            assert reply == expected, "The refusals differ."
            return
        for heading, names in (expected or {}).items():
            # A deleted run that has a fork still holds memories that nobody can read.
            assert set(map(self.subject.name, reply[heading])) & remaining == names, heading
        if step.verb not in ("say", "start_run", "fork_run", "move_clock"):
            await self.check_list(self.overseer(step.run), step.run)
        if step.verb == "verify":
            await self.check_conflicts(self.model.real.find(step.target), self.model.time(step))

    async def check_conflicts(self, verified, at):
        """Whoever next reviews a rival of a verified memory must be shown that memory."""
        world, ids = self.model.real, self.subject.ids
        for rival in world.waiting_rivals(verified, at) if world.is_served(verified, at) else ():
            asked = {"memory_id": ids[rival.name], "as_of": self.subject.time(at)}
            related = (await self.read("admin", None, "get_related", **asked))["related"]
            edges = [(edge["relationship_type"], edge["memory"]["memory_id"]) for edge in related]
            assert ("CONTRADICTS", ids[verified.name]) in edges, f"{rival.name} shows no conflict."

    async def check_list(self, reader, run, as_of=None, valid_at=None):
        """Returns the memories that the reader is shown, of every status and validity."""
        basis = self.basis(as_of, valid_at)
        listed = (await self.read(reader, run, "list_memories", **basis, **EVERYTHING))["memories"]
        self.learn_ids(run, listed)
        as_of = self.now(run) if as_of is None else as_of
        world = self.model.world(run)
        expected = {
            memory.name: described(world, memory, reader, as_of, as_of if valid_at is None else valid_at)
            for memory in world.visible(reader, as_of)
        }
        assert self.shown(listed) == expected, f"{reader} in run {run}, at {as_of}, valid at {valid_at}"
        return listed

    def basis(self, as_of, valid_at):
        times = {"as_of": as_of, "valid_at": valid_at}
        return {name: self.subject.time(at) for name, at in times.items() if at is not None}

    def learn_ids(self, run, listed):
        """A step can write several memories. They differ in what they correct, in space or in order."""
        ids = self.subject.ids
        new = [memory for memory in listed if memory["memory_id"] not in ids.values()]
        new.sort(
            key=lambda memory: (
                self.subject.name(memory["corrects"]) or "",
                memory["visibility"],
                memory["seq"],
            )
        )
        unknown = [memory for memory in self.model.world(run).memories.values() if memory.name not in ids]
        unknown.sort(key=lambda memory: (memory.corrects or "", memory.visibility))
        ids.update((memory.name, real["memory_id"]) for memory, real in zip(unknown, new, strict=False))

    def shown(self, memories):
        name, time = self.subject.name, self.subject.model_time
        return {
            name(memory["memory_id"]): {
                "owner": (memory["agent_id"], memory["visibility"]),
                "content": tuple(memory[field] for field in ("text", "kind", "fact_key", "source")),
                "times": tuple(time(memory[field]) for field in ("known_at", "valid_from", "valid_to")),
                "status": (memory["status"], memory["validity"]),
                "corrects": name(memory["corrects"]),
                "outcomes": [outcome["value"] for outcome in memory["outcomes"]],
                "track_record": memory["track_record"],
            }
            for memory in memories
        }

    async def check_the_end(self, random):
        runs = [None, *self.model.live_runs()]
        for _ in range(READS_AT_THE_END):
            run = random.choice([None, *runs])
            readers = [agent for agent in POOLS if may_read(self.overseer(run), agent)]
            reader = random.choice([*readers, self.overseer(run)])
            moments = [PRESENT + step.number for step in random.sample(self.taken, min(len(self.taken), 6))]
            as_of = random.choice([at for at in (*DAYS, *moments) if at <= self.now(run)])
            await self.check_reads(reader, run, as_of, random.choice([None, random.choice(DAYS)]))
        for agent in POOLS:
            await self.check_list(agent, None)
        for run in runs:
            await self.check_sessions(run)
            await self.check_forgotten(run)
        assert (await self.subject.desk.admin.call("verify_ledger"))["ok"]

    async def check_reads(self, reader, run, as_of, valid_at):
        """A search and a read by id agree with the list, which agrees with the model."""
        listed, basis = await self.check_list(reader, run, as_of, valid_at), self.basis(as_of, valid_at)
        found = await self.read(reader, run, "search_memories", query="copper", limit=100, **basis)
        served = [m for m in listed if m["status"] in SERVED and m["validity"] in ("current", "upcoming")]
        assert self.shown(result["memory"] for result in found["results"]) == self.shown(served)
        for memory in listed[:1]:
            fetched = await self.read(reader, run, "get_memory", memory_id=memory["memory_id"], **basis)
            assert self.shown([fetched]) == self.shown([memory])

    async def check_sessions(self, run):
        world, reader = self.model.world(run), self.overseer(run)
        for agent in sorted({session for _, _, session, _ in world.messages if may_read(reader, session)}):
            whose = {"session_id": "chat", "agent_id": agent, "pool_id": POOLS[agent]}
            if expected := [text for _, text in world.session(agent, self.now(run))]:
                session = await self.read(reader, run, "get_session", **whose)
                assert [message["content"] for message in session["conversation_history"]] == expected
            else:
                with pytest.raises(Refused, match="404"):
                    await self.read(reader, run, "get_session", **whose)

    async def check_forgotten(self, run):
        """Even reads that the model does not predict show only the account numbers that are left."""
        reader, world = self.overseer(run), self.model.world(run)
        listed = await self.check_list(reader, run)
        gone = [memory for memory in world.memories.values() if memory.name in self.model.forgotten]
        if not gone:
            return
        replies = [listed, await self.read(reader, run, "get_context", query="client account")]
        for memory in listed[:3]:
            for operation in ("get_history", "get_related", "get_derived"):
                replies.append(await self.read(reader, run, operation, memory_id=memory["memory_id"]))
        left = [memory.text for memory in world.visible(reader, self.now(run))]
        assert accounts_in(replies) == accounts_in(left)
        for memory in gone[-2:]:
            as_of = self.basis(min(memory.known_at, self.now(run)), None)
            with pytest.raises(Refused, match="404"):
                await self.read(reader, run, "get_memory", memory_id=self.subject.ids[memory.name], **as_of)


def accounts_in(value):
    return set(re.findall(r"X\d+Z", json.dumps(value)))


def described(world, memory, reader, as_of, valid_at):
    """What the model says that a reply shows of a memory. `Comparison.shown` reads the same from a reply."""
    values = world.track_record(memory, reader, as_of)
    return {
        "owner": (memory.author, memory.visibility),
        "content": (memory.text, memory.kind, memory.fact, memory.source),
        "times": (memory.known_at, memory.valid_from, memory.valid_to),
        "status": (memory.status(as_of), world.validity(memory, as_of, valid_at)),
        "corrects": memory.corrects if world.find(memory.corrects) else None,
        "outcomes": [value for at, _, value in sorted(memory.outcomes) if at <= as_of][-1:],
        "track_record": {
            "decisions": len(values),
            "wins": sum(value > 0 for value in values),
            "losses": sum(value < 0 for value in values),
            "mean_value": sum(values) / len(values) if values else None,
        },
    }
