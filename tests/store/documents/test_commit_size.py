"""A document, or a change to one, is a single commit in which every passage repeats some fields."""

import pytest

from finagent_memory.schema import limits
from tests.refusals import refusal

TEXT = "\n\n".join(f"# Segment {number % 5}\n\nRevenue rose." for number in range(220))


async def test_a_reason_that_is_too_long_for_so_many_passages_is_refused(desk):
    document = {"document_id": (await desk.alpha.call("store_document", text=TEXT))["document_id"]}

    refused = await refusal(desk.alpha.call("share_document", **document, reason="x" * 10_000))

    assert (refused.field, "2 MiB" in refused.detail) == ("reason", True)
    assert await desk.alpha_peer.search("revenue") == []
    await desk.alpha.call("share_document", **document, reason="x" * 9_000)
    assert await desk.alpha_peer.search("revenue")


@pytest.mark.parametrize(
    "fields",
    [
        {"keywords": [f"{number}" * 500 for number in range(10)]},
        {"title": "\N{CJK UNIFIED IDEOGRAPH-5E74}" * 512, "source": "\N{CJK UNIFIED IDEOGRAPH-5831}" * 1_100},
    ],
    ids=["labels", "characters of several bytes"],
)
async def test_a_document_is_measured_as_it_would_be_stored(desk, monkeypatch, fields):
    monkeypatch.setattr(limits, "DOCUMENT_STORED_BYTES", 2**20)

    refused = await refusal(desk.alpha.call("store_document", text=TEXT, **fields))

    assert (refused.code, "1 MiB" in refused.detail) == ("too_large", True)
    assert await desk.alpha.search("revenue") == []
    await desk.alpha.call("store_document", text=TEXT)
    assert await desk.alpha.search("revenue")


async def test_a_document_is_told_how_many_labels_it_may_have(desk, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_LABELS", 700)
    fields = {"text": TEXT, "symbols": ["A", "B"]}

    refused = await refusal(desk.alpha.call("store_document", **fields, keywords=["one", "two"]))

    assert "at most 3." in refused.detail
    assert (await desk.alpha.call("store_document", **fields, keywords=["one"]))["passages"] == 220


async def test_a_document_that_corrections_have_enlarged_is_shared_in_parts(desk, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_STORED_BYTES", 2**20)
    document = {"document_id": (await desk.alpha.call("store_document", text=TEXT))["document_id"]}
    (passage,) = (await desk.alpha.call("read_document", **document, limit=1))["passages"]
    change = {"memory_id": passage["memory_id"], "payload": "x" * (2**20 - 2), "reason": "Add the table"}
    large = await desk.alpha.call("correct_memory", **change)

    assert (await refusal(desk.alpha.call("share_document", **document))).code == "too_large"

    await desk.alpha.call("share_memory", memory_id=large["memory_id"])
    await desk.alpha.call("share_document", **document)
    assert (await desk.alpha_peer.call("get_document", **document))["passages"] == 220
