"""Routes, tools, errors, the client, commands and settings may grow, and never change incompatibly."""

import pytest

from tests.compatibility.rules import breaks, recorded
from tests.compatibility.surface import current

STORE = "python client.MemoryClient.store"


@pytest.fixture(scope="module")
def surface():
    return current()


def test_nothing_that_was_released_is_broken(surface):
    assert breaks(recorded(), surface) == []


def test_additions_are_recorded_so_that_they_bind_too(surface):
    before = recorded()
    unrecorded = [place for place, terms in surface.items() if before.get(place) != terms]

    assert unrecorded == [], "Run: python -m tests.compatibility"


@pytest.mark.parametrize(
    ("place", "change"),
    [
        ("route POST /v1/search", None),
        ("tool store_memory", None),
        ("reply Memory > text", None),
        ("setting MEMORY_HOST", None),
        ("error tombstoned", {"status": 422}),
        ("tool get_context", {"needs": "audit"}),
        ("request Search > limit", {"maximum": 10}),
        ("request Search > limit", {"default": 3}),
        ("request Search > as_of", {"required": True}),
        ("request StoreMemory > kind", {"takes": ["=note", "null"]}),
        ("request StoreMemory > owner", {"takes": ["string"], "required": True}),
        ("reply Memory > text", {"gives": ["null", "string"]}),
        ("reply Memory > text", {"required": False}),
        (STORE, {"positional": ["kind", "text"]}),
        (STORE, {"keywords": ["kind"]}),
        (STORE, {"mandatory": ["text", "kind"]}),
        ("command search", {"keywords": ["--json"]}),
    ],
)
def test_a_break_is_noticed(surface, place, change):
    changed = {**surface, place: surface.get(place, {}) | (change or {})}
    if change is None:
        del changed[place]

    assert [found.partition(": ")[0] for found in breaks(surface, changed)] == [place]


@pytest.mark.parametrize(
    ("place", "change"),
    [
        ("route GET /v1/new", {"name": "new"}),
        ("request Search > limit", {"maximum": 10**6}),
        ("request Search > mood", {"takes": ["null", "string"]}),
        ("reply Memory > mood", {"gives": ["string"], "required": True}),
        (STORE, {"positional": ["text", "more"]}),
    ],
)
def test_an_addition_is_no_break(surface, place, change):
    assert breaks(surface, {**surface, place: surface.get(place, {}) | change}) == []
