"""One space's events, of every type that a projection takes. Run it to save their projection to a file."""

import asyncio
import random
import sys
from pathlib import Path

from msgspec.structs import replace

from finagent_memory.schema.fields import Agent
from finagent_memory.store.format import events
from finagent_memory.store.format.passages import Place
from finagent_memory.store.ledger.frames import writing
from finagent_memory.store.projection.projection import Projection

DIMENSIONS = 8
SECRET = "Zanzibar"  # In the content of all that is to be forgotten, and nowhere else.

_ACTOR = events.Actor("alpha", "boss", "admin")
_WORDS = ["Nvidia Corp", "Acme Mining", "$TSLA", "revenue", "rose", "fell", "to", "target", "größer", "risk"]


def history(count=1_500):
    """The events, and the seqs of those that are to be forgotten."""
    chance, made, secrets, ids = random.Random(7), [], [], []
    for seq in range(1, count + 1):
        secret = SECRET if chance.random() < 0.1 or seq == 1 else ""
        if ids and chance.random() < 0.3:
            subject, vector = chance.choice([*ids, "in another ledger"]), None
            data, content = _about(chance, ids, secret)
        else:
            subject, vector = f"memory-{seq}", chance.randbytes(DIMENSIONS * chance.choice([0, 1, 1, 3]))
            data, content = _memory(chance, ids, secret)
            ids.append(subject)
        header = events.Header("t", seq, seq, chance.randrange(999), "space:tenant", subject, _ACTOR, data)
        made.append(events.Event(header, content and events.encode(content), vector))
        secrets += [seq] * bool(secret)
    return made, secrets


def _memory(chance, ids, secret):
    def perhaps(value):
        return value if chance.random() < 0.3 else None

    earlier = chance.choice(ids) if ids else None
    data = events.MemoryStored(
        author=Agent("alpha", chance.choice(["Ann", "bob"])),
        kind=chance.choice(["note", "decision"]),
        valid_from=perhaps(chance.randrange(999)),
        fact=perhaps(f"fact-{chance.randrange(9)}"),
        derived_from=tuple(perhaps(ids[-2:]) or ()),
        corrects=perhaps(earlier),
        copy_of=perhaps(earlier),
    )
    label = f"{secret}{chance.randrange(5)}"
    content = events.Content(
        f"{' '.join(chance.sample(_WORDS, 5))} {chance.randrange(99)} {secret}",
        keywords=perhaps([label]) or [],
        symbols=perhaps([label, "NVDA"]) or [],
        payload=perhaps({"n": label}),
        confidence=perhaps(chance.random()),
        **{field: perhaps(label) for field in ("source", "session_id", "correlation_id", "event_type")},
    )
    if chance.random() < 0.2:
        number = chance.randrange(4)
        name = f"{number}{chance.choice(['', secret])}"  # Some documents are forgotten in part, some whole.
        amended = "document-0" if number == 1 else None
        data = replace(data, document=f"document-{len(name) + 10 * number}", amends=amended, original=amended)
        content.place = Place(
            title=f"Acme {name} 2014 10-K",
            position=len(ids),
            page=len(ids) // 9,
            section=f"Risk Factors {secret}",
            format="text",
            digest=name,
        )
    return data, content


def _about(chance, ids, secret):
    other = chance.choice(ids)
    metrics = {"long": "x" * chance.choice([1, 5_000]), "large": 2**70, "whole": 1.0}
    return chance.choice(
        [
            (events.Disputed(), events.Note(secret)),
            (events.Corrected(other=other), None),
            (events.Shared(other=other), None),
            (events.Linked(target=other, relationship="CITES"), None),
            (events.Settled(), events.Result(chance.random(), f"1d{secret}", metrics, secret)),
            (events.Mended(), events.Mend("add", f"acme{secret}", secret)),
            (events.TombstoneLeft(memory_id=other, cause="retracted", normaliser=1, text=other), None),
            (events.TombstoneLifted(), None),
        ]
    )


async def built(made, dimensions=DIMENSIONS):
    projection = Projection("t", "tenant", dimensions)
    await projection.extend(made)
    await projection.mentions.keys_under((), 0, len(projection.mentions.keys))
    return projection


async def save(projection, path, upto):
    async with writing(path, path.with_suffix(".tmp")) as file:
        await projection.save(file, upto)


async def _main(path):
    made, _ = history()
    await save(await built(made), path, len(made))


if __name__ == "__main__":
    asyncio.run(_main(Path(sys.argv[1])))
