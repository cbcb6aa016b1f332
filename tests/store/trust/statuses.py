"""Changing and reading the status of a memory."""


async def change(actor, verb, memory, **fields):
    return await actor.call(
        f"{verb}_memory", memory_id=memory["memory_id"], **{"reason": "Because", **fields}
    )


async def status(actor, memory, **basis):
    return (await actor.call("get_memory", memory_id=memory["memory_id"], **basis))["status"]
