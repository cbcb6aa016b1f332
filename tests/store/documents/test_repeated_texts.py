"""A notice that repeats its text every day must not cost more with each copy."""

import pytest

from finagent_memory.store.graph import ledgers

TEXT = "No halts were declared today."


@pytest.mark.parametrize(("field", "fetches"), [("source", 0), ("title", 1)])
async def test_earlier_documents_with_its_text_are_not_fetched_one_by_one(desk, monkeypatch, field, fetches):
    async def store(day):
        return await desk.alpha.call("store_document", text=TEXT, **{field: f"Notice {day}"})

    earlier = [await store(day) for day in range(6)]
    fetched, fetch = set(), ledgers.fetch

    async def noted(database, wanted, *arguments, **options):
        fetched.add(tuple(seq for layer in wanted for seq in layer.seqs))
        return await fetch(database, wanted, *arguments, **options)

    monkeypatch.setattr(ledgers, "fetch", noted)
    assert not (await store(6))["duplicate"]
    assert len(fetched) == fetches

    again = await store(3)
    assert (again["duplicate"], again["document_id"]) == (True, earlier[3]["document_id"])
