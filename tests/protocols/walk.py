"""Calling every operation in the table. A new one joins in by the names of its required fields."""

import asyncio
import base64
from dataclasses import dataclass
from typing import get_args

import msgspec

from finagent_memory.protocols.legacy.write_tools import STREAM
from finagent_memory.protocols.table import built_in_operations
from finagent_memory.protocols.wire import arguments as wire
from finagent_memory.schema.fields import Kind
from finagent_memory.store.caller import Caller
from tests.desk import Refused

TOPIC = "Copper outlook"
# Everyone uses the same names, so that only scope keeps their data apart.
NAMES = {"fact_key": "copper/outlook", "session_id": "research", "path": "notes/copper.txt"}
# What is planted states the first one's symbol, and names the last. Only a person links it to the second.
COMPANY = {"instrument_id": "miner", "symbol": "CPRO", "names": ["Cuprum Mining"]}
SUPPLIER = {"instrument_id": "supplier", "symbol": "ZNCO", "names": ["Zincor Holdings"]}
NEWCOMER = {"instrument_id": "newcomer", "symbol": "STNW", "names": ["Stannum Works"]}

_OPERATIONS = built_in_operations().values()
_AGENT = Caller("any", "any", "any", "agent")
READS = [each for each in _OPERATIONS if _AGENT.may(each.needs) and not each.writes]
WRITES = [each for each in _OPERATIONS if _AGENT.may(each.needs) and each.writes]
PRIVILEGED = [each for each in _OPERATIONS if not _AGENT.may(each.needs)]

# These take away what other writes need.
_LAST = (
    "correct_memory", "retract_memory", "retract_document", "clear_fetched", "clear_session", "delete_file",
)  # fmt: skip
_SIZES = ("limit", "top_k", "max_tokens")
# What may differ between two equal reads: the ledger's position, the time, and the count of reads.
_VOLATILE = ("basis", "timestamp", "request_id", "resume_after", "more", "preview_id")
_VOLATILE_WITHIN = ("lookup_count", "id")


@dataclass
class Planted:
    """The ids of what `plant` wrote."""

    marker: str
    source: str
    decision: str
    private: str
    tombstone: str
    document: str = ""  # It amends `original`, which stays private.
    original: str = ""
    entry: str = ""


def fields_of(operation):
    return {field.encode_name: field for field in msgspec.structs.fields(operation.input)}


def with_field(operations, *names):
    return [operation for operation in operations if not fields_of(operation).keys().isdisjoint(names)]


def arguments_for(operation, planted, marker=""):
    """A valid request about what was planted. A write carries the marker."""
    text = f"{TOPIC} {marker} by {operation.name}"
    required = NAMES | {
        "query": text if operation.writes else TOPIC,
        "search_query": TOPIC,
        "memory_id": planted.decision,
        "source_memory_id": planted.decision,
        "target_memory_id": planted.private,
        "tombstone_id": planted.tombstone,
        "document_id": planted.document,
        "entry_id": planted.entry,
        "instrument_id": COMPANY["instrument_id"],
        "run_id": "no-such-run",
        "text": text,
        "content": text,
        "reason": text,
        "memories": [{"text": text, "derived_from": [planted.decision]}],
        "traces": [{"process_name": marker, "data": text}],
        "agents": [{"decisions": [{"text": text, "derived_from": [planted.decision]}]}],
        "events": [{"content": text}],
        "event_data": {"note": text},
        "event_type": marker,
        "source_type": marker,
        "process_name": marker,
        "role": "user",
        "value": -1,
        "action": "add",
    }
    optional = {
        "watch": {"after_seq": 0, "kind": list(get_args(Kind))},
        "share_memory": {"memory_id": planted.private},
        "retract_memory": {"memory_id": planted.source},
        "correct_memory": {"text": text},
        "expire_memories": {"kind": ["observation"]},
        "keep_from_session": {"text": text},
        "put_file": {"body": text.encode()},
        "update_session": {"system_prompt": text},
        "store_document": {"text": text, "title": text, "amends": planted.document},
        "share_document": {"document_id": planted.original},
        "compare_runs": {"run_id": ["no-such-run", "nor-this-one"]},
        "mend_link": {"instrument_id": SUPPLIER["instrument_id"]},
    }
    fields = fields_of(operation)
    needed = [name for name, field in fields.items() if field.required]
    assert required.keys() >= set(needed), (
        f"The walk cannot call {operation.name}. In arguments_for, in tests/protocols/walk.py, add a value"
        f" for {', '.join(sorted(set(needed) - required.keys()))} to `required`."
    )
    everything = {name: shape.le for name, shape in wire.fields_of(operation.input).items() if name in _SIZES}
    return {name: required[name] for name in needed} | everything | optional.get(operation.name, {})


async def plant(actor, marker, visibility, *, citing=None):
    """Leave a marker wherever a read can find one. What it writes rests on `citing`, and links to it."""
    symbols = {"symbols": [COMPANY["symbol"]]}

    async def store(what, **fields):
        fields = {"visibility": visibility, "event_type": marker, "source": STREAM} | symbols | fields
        return (await actor.store(f"{TOPIC} {marker} {what}", **fields))["memory_id"]

    cited = [citing.decision] if citing else []
    source, private, wrong = await asyncio.gather(
        store("source", kind="observation", fact_key=NAMES["fact_key"]),
        store("hunch", visibility="private"),
        store("error"),
    )
    decision = await store("decision", kind="decision", derived_from=[source, *cited])
    text, session = f"{TOPIC} {marker}", {"session_id": NAMES["session_id"]}
    await asyncio.gather(
        store(f"sequel on {NEWCOMER['names'][0]}", derived_from=[decision]),
        *(
            actor.call("link_memories", source_memory_id=decision, target_memory_id=other)
            for other in (source, *cited)
        ),
        actor.call("record_outcome", memory_id=decision, value=1, lesson=text),
        actor.call("dispute_memory", memory_id=decision, reason=text),
        actor.call("retract_memory", memory_id=wrong, reason=text),
        actor.call("add_message", **session, role="user", content=text),
        actor.call("add_fetched", **session, source_type=marker, content=text),
        actor.call("put_file", path=NAMES["path"], body=text.encode(), content_type=f"text/{marker}"),
        actor.call("log_process", process_name=marker, data=text),
    )
    (tombstone,) = (await actor.call("list_tombstones", memory_id=wrong))["tombstones"]
    documents = await _plant_documents(actor, text, visibility, **symbols)
    entry = (await actor.call("get_session", **session))["fetched_context"][marker][-1]["entry_id"]
    return Planted(marker, source, decision, private, tombstone["tombstone_id"], *documents, entry)


async def _plant_documents(actor, title, visibility, **fields):
    """The ids of an amendment of two pages, which is shared, and of its original."""

    async def store(edition, **more):
        text = f"# Results\n\n{title} in the {edition} report.\f# Risks\n\n{title} has {edition} risks."
        return (await actor.call("store_document", text=text, title=title, **fields, **more))["document_id"]

    original = await store("first")
    amendment = await store("revised", amends=original)
    if visibility != "private":
        await actor.call("share_document", document_id=amendment, visibility=visibility)
    return amendment, original


async def plant_master(desk, marker):
    """List the companies that `plant` writes about, but for the newcomer."""
    listed = [each | {"sector": marker, "known_at": "2000-01-01"} for each in (COMPANY, SUPPLIER)]
    await desk.ingester.call("create_instruments", instruments=listed)


async def change_master(desk, planted, marker, **when):
    """Rename the company to the marker, list the newcomer, and link the supplier to a planted memory.

    Returns the ids, symbols and names that are new.
    """
    renamed = COMPANY | {"symbol": marker.upper(), "names": [f"{marker} Resources"]}
    await desk.ingester.call("create_instruments", instruments=[renamed | when, NEWCOMER | when])
    link = {"memory_id": planted.source, "instrument_id": SUPPLIER["instrument_id"], "action": "add"}
    await desk.reviewer.call("mend_link", **link, reason=marker, **when)
    return [NEWCOMER["instrument_id"], NEWCOMER["symbol"], renamed["symbol"], *renamed["names"]]


async def write_everything(actor, planted, marker, *, but=()):
    """Make every write that an agent may, on what was planted."""
    for operation in sorted(WRITES, key=lambda each: each.name in _LAST):
        if operation.name not in but:
            arguments = arguments_for(operation, planted, marker)
            if "run_id" in arguments:
                arguments["run_id"] = (await actor.call("who_am_i"))["run_id"]
            reply = await attempt(actor, operation, arguments)
            assert not is_refusal(reply), (
                f"{operation.name} was refused: {reply['detail']} In arguments_for, in"
                " tests/protocols/walk.py, add what it needs to `optional`."
            )


async def call_each(actor, planted, operations=READS, **more):
    """Each operation's reply or refusal, by name. It gets those of `more` that are among its fields."""

    def call(operation):
        taken = {name: value for name, value in more.items() if name in fields_of(operation)}
        if operation.name == "compare_runs" and isinstance(taken.get("run_id"), str):
            taken["run_id"] = [taken["run_id"], "no-such-run"]
        return attempt(actor, operation, arguments_for(operation, planted, "probe") | taken)

    replies = await asyncio.gather(*map(call, operations))
    return {operation.name: reply for operation, reply in zip(operations, replies, strict=True)}


async def attempt(actor, operation, arguments):
    try:
        reply = await actor.call(operation.name, **arguments)
        while reply.get("more"):
            following = arguments | {"after_seq": None, "after": reply["resume_after"]}
            page = await actor.call(operation.name, **following)
            reply = page | {"events": reply["events"] + page["events"]}
    except Refused as refusal:
        assert refusal.status < 500, f"{operation.name} failed: {refusal}"
        reply = refusal.problem
    if isinstance(reply.get("body"), str):
        reply["body"] = base64.b64decode(reply["body"])
    return _steady({name: value for name, value in reply.items() if name not in _VOLATILE})


def is_refusal(reply):
    return "code" in reply and "detail" in reply


def showing(replies, marker):
    return {name for name, reply in replies.items() if marker in str(reply)}


def differing(replies, others):
    return {name for name in replies if replies[name] != others[name]}


def _steady(value):
    if isinstance(value, dict):
        return {name: _steady(item) for name, item in value.items() if name not in _VOLATILE_WITHIN}
    return [_steady(item) for item in value] if isinstance(value, list) else value
