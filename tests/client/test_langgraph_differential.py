"""`MemoryStore` and LangGraph's `InMemoryStore` answer random operations alike."""

import asyncio
from random import Random

import pytest
from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from finagent_memory.client import MemoryClient
from finagent_memory.client.langgraph import MemoryStore
from finagent_memory.client.langgraph.filters import ItemFilter
from finagent_memory.store.recall.payload_filter import compile_filter

LABELS = ["a", "A", "ab", "a/b", "#%2F"]
KEYS = ["k", "K", "k ", "", "é/#"]
NUMBERS = [0, 1, 2, 2.0, 10, -1.5, "2", "10", "1e1", True, False]
SCALARS = [*NUMBERS, None, "", "x"]
ORDERINGS = ["$gt", "$gte", "$lt", "$lte"]
EVERYTHING = 1_000


def some_json(random, depth=2):
    shape = random.choice(["scalar", "scalar", "object", "list"]) if depth else "scalar"
    if shape == "object":
        return {name: some_json(random, depth - 1) for name in random.sample("pq", random.randint(0, 2))}
    if shape == "list":
        return [some_json(random, depth - 1) for _ in range(random.randint(0, 2))]
    return random.choice(SCALARS)


def some_value(random):
    """Every value has a number `n`, because `InMemoryStore` raises on ordering anything else."""
    fields = {name: some_json(random) for name in random.sample(["p", "q", "$ref"], random.randint(0, 3))}
    return {"n": random.choice(NUMBERS), **fields}


def some_filter(random):
    field = random.choice(["p", "q", "$ref", "n", "absent"])
    conditions = [
        (field, some_json(random)),
        (field, random.choice([None, {}, [], {"p": None}, [{}], [{"$ne": 2}]])),
        (field, {random.choice(["$eq", "$ne"]): some_json(random, 1)}),
        ("n", random.choice(NUMBERS)),
        ("n", {name: random.choice(NUMBERS) for name in random.sample(ORDERINGS, random.randint(1, 2))}),
    ]
    return dict(random.sample(conditions, random.choice([0, 1, 1, 1, 2])))


def some_op(random, addresses):
    namespace, key = random.choice(addresses)
    prefix = namespace[: random.choice([0, 0, 1, 2])]
    kind = random.choice(["put", "put", "put", "delete", "get", "search", "search", "query", "list"])
    if kind == "put":
        return PutOp(namespace, key, some_value(random), index=random.choice([None, None, ["n"]]))
    if kind == "delete":
        return PutOp(namespace, key, None)
    if kind == "get":
        return GetOp(namespace, key)
    if kind == "list":
        conditions = tuple(
            MatchCondition(end, tuple(random.choices([*namespace, "*"], k=random.randint(1, 2))))
            for end in random.sample(["prefix", "suffix"], random.randint(0, 2))
        )
        return ListNamespacesOp(
            conditions, random.choice([None, 1, 2]), random.choice([2, 9]), random.randint(0, 1)
        )
    limit, offset = random.choice([(EVERYTHING, 0), (EVERYTHING, 0), (2, 0), (2, 1), (0, 0)])
    return SearchOp(prefix, some_filter(random), limit, offset, "numbers" if kind == "query" else None)


def comparable(op, result):
    """Leaves out the differences that the manual lists: times, scores and the order of a search."""
    if isinstance(op, GetOp):
        return result and (result.namespace, result.key, repr(result.value))
    if not isinstance(op, SearchOp):
        return result
    if op.limit < EVERYTHING:
        return len(result)
    return sorted((item.namespace, item.key, repr(item.value)) for item in result)


def without_empty_namespaces(store):
    """`InMemoryStore` goes on listing a namespace that was emptied, or only read."""
    copy = InMemoryStore()
    copy.batch([PutOp(item.namespace, item.key, item.value) for item in store.search((), limit=EVERYTHING)])
    return copy


@pytest.mark.parametrize(("seed", "in_run"), [(1, False), (2, True)])
async def test_random_batches_get_the_same_answers(desk, seed, in_run):
    random, agent = Random(seed), desk.alpha
    if in_run:
        run = await desk.coordinator.call("create_run", name="replay", clock="2024-01-05")
        agent = await desk.key("alpha", "alpha", run_id=run["run_id"])
    namespaces = [tuple(random.choices(LABELS, k=random.randint(1, 3))) for _ in range(5)]
    addresses = [(namespace, key) for namespace in namespaces for key in random.sample(KEYS, 3)]
    reference, answered = InMemoryStore(), set()

    with MemoryClient(desk.server.url, agent.secret) as client:
        store = MemoryStore(client)
        for _ in range(30):
            ops = [some_op(random, addresses) for _ in range(random.randint(1, 6))]
            before = without_empty_namespaces(reference)
            results = zip(ops, await asyncio.to_thread(store.batch, ops), reference.batch(ops), strict=True)
            for op, ours, theirs in results:
                expected = before.batch([op])[0] if isinstance(op, ListNamespacesOp) else theirs
                assert comparable(op, ours) == comparable(op, expected), op
                if expected:
                    answered.add(type(op))

    assert answered == {GetOp, SearchOp, ListNamespacesOp}


def test_random_filters_match_the_same_values():
    """Without a server, so that far more pairs can be tried."""
    random, reference = Random(3), InMemoryStore()
    values = {str(n): some_value(random) for n in range(100)}
    reference.batch([PutOp(("a",), key, value) for key, value in values.items()])
    selective = 0

    for conditions in (some_filter(random) for _ in range(1_000)):
        wanted = ItemFilter(conditions)
        tests = [compile_filter(wanted.for_service), wanted.for_client or bool]
        expected = [item.key for item in reference.search((), filter=conditions, limit=EVERYTHING)]

        assert [key for key, value in values.items() if all(test(value) for test in tests)] == expected, (
            conditions
        )
        selective += 0 < len(expected) < len(values)

    assert selective > 400
