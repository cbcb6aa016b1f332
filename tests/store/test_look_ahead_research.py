"""Promise 2 for documents, instruments and mended links, on random histories that are written out of order.

One tenant takes a whole history. Its twin takes only the steps that are known by a cut-off.
"""

import asyncio
import json
import re
from dataclasses import dataclass, field
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from tests.desk import Refused
from tests.store.model.seeding import seeded

LAST_DAY = 9
IDS = ("one", "two", "three")
SYMBOLS = ("AXLR", "BRNT", "CVRO", "DLMA")
NAMES = ("Axlor Systems", "Brantis Foods", "Covaro Energy", "Delmara Bank")
EVENTS = ("raised its dividend", "cut capital spending", "lost a large customer", "grew revenue by 8%")
EVERY_STATE = {
    "status": ["pending", "active", "verified", "disputed", "corrected", "retracted", "rejected"],
    "validity": ["upcoming", "current", "superseded", "expired"],
}

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OF_ONE_STORE = {"basis", "seq", "recorded_at", "lookup_count", "request_id"}


def time_of(day):
    return f"2020-03-{day:02}T12:00:00Z"


@dataclass
class Step:
    """`target` is the step that stored what it acts on. Forgetting changes the past, so it has no day."""

    operation: str
    day: int | None
    target: "Step | None" = None
    fields: dict = field(default_factory=dict)


def sentence(random):
    company = random.choice([*NAMES, *(f"${symbol}" for symbol in SYMBOLS)])
    return f"{company} {random.choice(EVENTS)}."


def document_fields(random):
    pages = (f"# {heading}\n\n{sentence(random)} {sentence(random)}" for heading in ("Results", "Outlook"))
    title = f"{random.choice(NAMES)} {random.choice((2018, 2019))} {random.choice(('10-K', '10-Q'))}"
    return {"text": "\f".join(pages), "title": title, "symbols": random.sample(SYMBOLS, random.randint(0, 1))}


def instrument_fields(random):
    """Few ids, symbols and names, so that chance brings renames and reused tickers."""
    listing = {"instrument_id": random.choice(IDS), "symbol": random.choice(SYMBOLS)}
    when = time_of(random.randint(1, LAST_DAY))
    more = random.choice([{}, {}, {"valid_from": when}, {"valid_to": when}, {"correction": True}, {"cik": 7}])
    return listing | {"names": [random.choice(NAMES)]} | more


def next_step(random, earlier):
    documents = [step for step in earlier if step.operation == "store_document"]
    memories = [step for step in earlier if step.operation == "create_memory"]
    day, place = random.randint(1, LAST_DAY), {"visibility": random.choice(("private", "pool", "tenant"))}

    def on(targets, operation, **fields):
        target = random.choice(targets)
        return Step(operation, random.randint(target.day, LAST_DAY), target, fields)

    weights = {"instrument": 6, "memory": 4, "document": 3}
    if documents:
        weights |= {"amend": 3, "share": 2, "retract": 1, "correct": 2, "mend": 3, "forget": 0.5}
    match random.choices(list(weights), list(weights.values()))[0]:
        case "instrument":
            return Step("create_instrument", day, fields=instrument_fields(random))
        case "memory":
            kind, symbols = random.choice(("observation", "decision")), random.sample(SYMBOLS, day % 2)
            fields = {"text": sentence(random), "kind": kind, "symbols": symbols, "on_duplicate": "keep"}
            return Step("create_memory", day, fields=fields | place)
        case "document":
            return Step("store_document", random.randint(1, day), None, document_fields(random) | place)
        case "amend":
            return on(documents, "store_document", **document_fields(random), **random.choice([{}, place]))
        case "share":
            return on(documents, "share_document")
        case "retract":
            return on(documents, "retract_document", reason="Wrong")
        case "correct":
            return on(documents, "correct_memory", text=sentence(random), reason="Misread")
        case "mend":
            link = {"instrument_id": random.choice(IDS), "action": random.choice(("add", "remove"))}
            return on(documents + memories, "mend_link", **link, reason="Mislinked")
        case _:
            return Step("forget_document", None, random.choice(documents))


def history_of(random, length):
    steps = []
    while len(steps) < length:
        steps.append(next_step(random, steps))
    return steps


class Tenant:
    def __init__(self, desk, feed):
        self.desk, self.feed = desk, feed
        self.results = {}  # By the id() of each step that was sent: its reply, or the code of its refusal.

    @classmethod
    async def taking(cls, server, steps):
        desk = await server.desk()
        tenant = cls(desk, await desk.key("alpha", "feed", "ingester"))
        for step in steps:
            if step.target is None or isinstance(tenant.results.get(id(step.target)), dict):
                try:
                    tenant.results[id(step)] = await tenant._take(step)
                except Refused as refusal:
                    assert refusal.status < 500, step
                    tenant.results[id(step)] = refusal.code
        return tenant

    async def _take(self, step):
        actor = self.desk.admin if step.operation in ("mend_link", "forget_document") else self.feed
        when = {"known_at": time_of(step.day)} if step.day else {}
        return await actor.call(step.operation, **step.fields, **when, **await self._target_of(step))

    async def _target_of(self, step):
        if step.target is None:
            return {}
        stored = self.results[id(step.target)]
        if "memory_id" in stored:
            return {"memory_id": stored["memory_id"]}
        if step.operation.endswith("_document"):
            return {"amends" if step.operation == "store_document" else "document_id": stored["document_id"]}
        place = {"document_id": stored["document_id"], "as_of": time_of(step.day)}
        read = await self.feed.call("read_document", **place, status=EVERY_STATE["status"])
        return {"memory_id": read["passages"][step.day % len(read["passages"])]["memory_id"]}

    def refusals(self, steps):
        results = (self.results.get(id(step), "not sent") for step in steps if step.day)
        return [result if isinstance(result, str) else None for result in results]

    async def key_of_a_run(self, day):
        run = await self.desk.admin.call("create_run", name="twin", clock=time_of(day))
        return await self.desk.key("alpha", "feed", run_id=run["run_id"])


def questions_of(random):
    companies = random.sample([*IDS, *SYMBOLS, *NAMES], 4)
    return [
        ("list_memories", EVERY_STATE),
        ("list_documents", {}),
        ("list_documents", EVERY_STATE),
        ("list_instruments", {}),
        ("search_memories", {"query": f"{random.choice(NAMES)} 2019 10-K outlook", "limit": 50}),
        ("search_memories", {"query": sentence(random), "explain": True}),
        ("get_context", {"query": sentence(random)}),
        ("get_instrument", {"instrument_id": random.choice(IDS)}),
        ("get_dossier_context", {"instrument_id": random.choice(IDS)}),
        *(("list_memories", {"about": [company]}) for company in companies[:2]),
        *(("get_dossier", {"instrument_id": company}) for company in companies[2:]),
    ]


async def answers(actor, questions, **basis):
    """Ids are numbered as they first appear, so that two tenants' answers can be equal."""

    async def answer(operation, arguments):
        try:
            return await actor.call(operation, **arguments, **basis)
        except Refused as refusal:
            assert refusal.status < 500, (operation, arguments)
            return refusal.problem

    replies = await asyncio.gather(*(answer(*question) for question in questions))
    listed = next(reply for reply in reversed(replies) if "next_cursor" in reply and "documents" in reply)
    for document in listed["documents"][:2]:
        replies.append(await answer("read_document", {"document_id": document["document_id"]}))
    numbers = {}
    text = _UUID.sub(lambda found: f"id {numbers.setdefault(found[0], len(numbers))}", json.dumps(replies))
    return json.loads(
        text, object_hook=lambda each: {k: v for k, v in each.items() if k not in _OF_ONE_STORE}
    )


@seeded(3)
@given(seed=st.integers(0, 2**32))
async def test_a_read_of_the_past_equals_that_of_a_tenant_that_got_nothing_later(server, seed):
    random = Random(seed)
    steps, questions = history_of(random, 30), questions_of(random)
    days = sorted(step.day for step in steps if step.day)
    cut = min(days[len(days) // 2], days[-1] - 1)
    known = [step for step in steps if step.day is None or step.day <= cut]
    whole, twin = await asyncio.gather(Tenant.taking(server, steps), Tenant.taking(server, known))
    then = {"as_of": time_of(cut)}

    # Read first, so that whatever is cached of the present has its chance to leak.
    present = await answers(whole.feed, questions)
    expected = await answers(twin.feed, questions, **then)

    assert expected[0]["memories"] and present != expected
    assert whole.refusals(known) == twin.refusals(known)
    assert await answers(whole.feed, questions, **then) == expected
    assert await answers(await whole.key_of_a_run(cut), questions) == expected
    assert await answers(whole.desk.risk, questions, **then) == await answers(
        twin.desk.risk, questions, **then
    )
