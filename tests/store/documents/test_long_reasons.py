"""A change to a document is one commit, in which every passage repeats the reason."""

from tests.refusals import refusal


async def test_a_reason_that_is_too_long_for_so_many_passages_is_refused(desk):
    text = "\n\n".join(f"# Segment {number % 5}\n\nRevenue rose." for number in range(220))
    document = {"document_id": (await desk.alpha.call("store_document", text=text))["document_id"]}

    refused = await refusal(desk.alpha.call("share_document", **document, reason="x" * 10_000))

    assert (refused.field, "2 MiB" in refused.detail) == ("reason", True)
    assert await desk.alpha_peer.search("revenue") == []
    await desk.alpha.call("share_document", **document, reason="x" * 9_000)
    assert await desk.alpha_peer.search("revenue")
