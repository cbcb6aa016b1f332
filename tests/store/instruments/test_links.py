"""Which instruments a memory is about, and the filter `about`."""

import pytest

from tests.desk import Refused
from tests.store.instruments.master import MASTER, links, links_of, load, publish, version

NEWS = [
    ("Facebook buys a messaging app", "2014-02-19", []),
    ("Sprint loses subscribers, and $S falls", "2015-03-01", []),
    ("Margins are thin", "2016-01-01", ["s"]),
    ("Nvidia supplies chips to Facebook", "2017-01-01", []),
    ("$S beats on cloud security", "2022-03-01", []),
    ("Meta Platforms cuts jobs", "2022-11-09", []),
    ("$GOOGL splits its stock", "2022-07-15", []),
    ("Alphabet's cloud turns a profit", "2023-04-25", []),
]


async def publish_news(desk, until="9"):
    memories = [
        {"text": text, "known_at": day, "symbols": symbols, "visibility": "tenant"}
        for text, day, symbols in NEWS
        if day < until
    ]
    await desk.ingester.call("create_memories", memories=memories)


async def linked_texts(actor, **options):
    page = await actor.call("list_memories", **options)
    return [(memory["text"], memory["instruments"]) for memory in page["memories"]]


async def test_about_follows_a_company_through_its_rename(any_desk):
    await load(any_desk)
    await publish_news(any_desk)
    years = ["Meta Platforms cuts jobs", "Nvidia supplies chips to Facebook", "Facebook buys a messaging app"]

    for about in ("META", "fb", "Facebook, Inc.", "CIK0001326801"):
        assert await any_desk.alpha.texts(about=about) == years
    assert await any_desk.alpha.texts(about="FB", as_of="2015-01-01") == years[2:]
    assert await any_desk.alpha.texts(about="META", as_of="2015-01-01") == []
    assert await any_desk.alpha.texts(symbols="META") == []
    (hit,) = await any_desk.alpha.search("messaging app", about="META", limit=1)
    assert hit["memory"]["instruments"] == [
        {"instrument_id": "meta", "symbol": "META", "matched": ["Facebook"]}
    ]


async def test_a_read_of_the_past_equals_a_store_that_never_learnt_more(server):
    whole, twin = await server.desk(), await server.desk()
    await load(whole)
    await publish_news(whole)
    await linked_texts(whole.alpha, about="META")  # Fills the caches with today's answers.
    await publish_news(twin, until="2015-06")
    await load(twin, [each for each in MASTER if each["known_at"] < "2015-06"])

    async def reads(actor):
        past = {"as_of": "2015-06-01"}
        with pytest.raises(Refused) as unknown:
            await actor.call("get_instrument", instrument_id="Meta Platforms", **past)
        return (
            [
                await linked_texts(actor, about=about, **past)
                for about in (None, "FB", "META", "S", "American")
            ],
            (await actor.call("list_instruments", **past))["instruments"],
            (await actor.call("list_instruments", query="platf", **past))["instruments"],
            (await actor.call("get_dossier_context", instrument_id="FB", **past))["text"],
            (unknown.value.status, unknown.value.detail),
        )

    assert await reads(whole.alpha) == await reads(twin.alpha)
    assert "META" not in str(await reads(whole.alpha))
    assert "'FB'" in str(await reads(whole.alpha))


async def test_the_order_of_loading_does_not_matter_and_both_directions_agree(server):
    first, last = await server.desk(), await server.desk()
    await load(first)
    await publish_news(first)
    await publish_news(last)
    for each in reversed(MASTER):
        await last.ingester.call("create_instrument", **each)
        await last.alpha.texts(about=each["instrument_id"])

    everything = await linked_texts(first.alpha)
    assert await linked_texts(last.alpha) == everything
    for ids in (["meta"], ["sprint"], ["sentinel"], ["nvidia"], ["alphabet/a", "alphabet/c"]):
        expected = [text for text, found in everything if any(link["instrument_id"] in ids for link in found)]
        assert (
            await first.alpha.texts(about=ids[-1]) == await last.alpha.texts(about=ids[-1]) == expected != []
        )


async def test_a_ticker_means_whoever_held_it_when_the_memory_became_known(desk):
    await load(desk)
    await publish_news(desk)

    assert await desk.alpha.texts(about="Sprint") == [
        "Margins are thin",
        "Sprint loses subscribers, and $S falls",
    ]
    assert await desk.alpha.texts(about="S") == ["$S beats on cloud security"]
    assert await desk.alpha.texts(about="S", as_of="2021-01-01") == await desk.alpha.texts(about="Sprint")


async def test_a_copy_and_a_correction_keep_the_holder_of_their_original(desk):
    await load(desk)
    old = await desk.ingester.store("$S adds 3 million users", visibility="private", known_at="2015-01-01")
    copy = await desk.ingester.call("share_memory", memory_id=old["memory_id"], visibility="tenant")
    corrected = await desk.ingester.call(
        "correct_memory", memory_id=old["memory_id"], text="$S adds 2 million users", reason="Misread"
    )

    assert await links_of(desk.alpha, copy) == links(corrected) == {"sprint": "S"}
    assert links(await desk.alpha.store("$S adds customers")) == {"sentinel": "S"}


async def test_a_master_without_dates_links_old_memories_but_only_from_now(desk):
    old = await publish(desk, "$NVDA rallies", "2010-01-01")
    early = await publish(desk, "$ARM rallies", "2010-01-01")
    await load(
        desk, [version("nvidia", "NVDA", "Nvidia"), version("arm", "ARM", "Arm", valid_from="2023-09-14")]
    )

    assert await links_of(desk.alpha, old) == {"nvidia": "NVDA"}
    assert await links_of(desk.alpha, old, as_of="2020-01-01") == await links_of(desk.alpha, early) == {}


async def test_a_name_links_every_share_class_and_a_ticker_its_own(desk):
    await load(desk)

    assert links(await desk.alpha.store("Alphabet raised prices")) == {
        "alphabet/a": "GOOGL",
        "alphabet/c": "GOOG",
    }
    assert links(await desk.alpha.store("$GOOGL is cheap")) == {"alphabet/a": "GOOGL"}
    assert len(await desk.alpha.texts(about="goog")) == 2


async def test_share_classes_posted_under_one_id_both_keep_working(desk):
    await load(
        desk,
        [version("1", "GOOG", "Alphabet", "2007-01-01"), version("1", "GOOGL", "Alphabet", "2014-04-03")],
    )
    await desk.alpha.store("Bought $GOOG")
    await desk.alpha.store("Sold $GOOGL")

    assert (
        await desk.alpha.texts(about="GOOG")
        == await desk.alpha.texts(about="GOOGL")
        == ["Sold $GOOGL", "Bought $GOOG"]
    )


@pytest.mark.parametrize(
    "stated", ["nvda", "$NVDA", "NVDA.O", "Nasdaq:nvda", "CIK0001045810", "US67066G1040"]
)
async def test_a_stated_symbol_may_be_a_ticker_or_an_identifier(desk, stated):
    await load(desk)
    memory = await desk.alpha.store("Revenue doubled", symbols=[stated])

    assert memory["instruments"] == [{"instrument_id": "nvidia", "symbol": "NVDA", "matched": [stated]}]
    assert await desk.alpha.texts(about=stated) == ["Revenue doubled"]


async def test_a_text_with_many_phrases_is_linked_in_both_directions(desk):
    await load(desk)
    memory = await desk.alpha.store(
        " ".join(f"We met Smith{at}x there." for at in range(40)) + " Nvidia rose."
    )

    assert links(memory) == {"nvidia": "NVDA"}
    assert await desk.alpha.texts(about="NVDA") == [memory["text"]]


async def test_an_ambiguous_name_gets_the_candidates_known_by_then(any_desk):
    await load(any_desk)
    await publish(any_desk, "American Airlines adds routes", "2010-01-01")

    with pytest.raises(Refused) as refused:
        await any_desk.alpha.texts(about="American")
    assert (refused.value.status, refused.value.field) == (422, "about")
    assert [each["symbol"] for each in refused.value.context["candidates"]] == ["AAL", "AXP"]
    assert "American Express" in refused.value.detail
    assert await any_desk.alpha.texts(about="American", as_of="2015-01-01") == [
        "American Airlines adds routes"
    ]


async def test_about_shows_only_what_the_key_may_read(desk, server):
    await load(desk)
    await desk.alpha.store("Trim Nvidia before earnings")
    stranger = await server.desk()

    assert await desk.alpha.texts(about=["NVDA", "no such company"]) == ["Trim Nvidia before earnings"]
    assert await desk.risk.texts(about="NVDA") == []
    assert (await stranger.alpha.store("Nvidia is dear"))["instruments"] == []


async def test_a_run_keeps_the_master_that_it_was_pinned_on(desk):
    await load(desk)
    await publish_news(desk)
    run = await desk.coordinator.call("create_run", name="replay", clock="2018-01-01")
    agent = await desk.key("alpha", "replayer", run_id=run["run_id"])
    await load(desk, [version("intel", "INTC", "Intel Corp", "2000-01-01")])

    assert links(await agent.store("Facebook and Intel agree a deal")) == {"meta": "FB"}
    assert len(await agent.texts(about="FB")) == 3
    assert await agent.texts(about=["META", "INTC"]) == []
    assert set(links(await desk.alpha.store("Facebook and Intel agree a deal"))) == {"meta", "intel"}


async def test_bulk_changes_take_about_and_an_unknown_name_matches_nothing(desk):
    await load(desk)
    await publish_news(desk)

    assert (await desk.admin.call("forget_memories", about="Enron"))["forgotten"] == []
    assert (await desk.admin.call("expire_memories", about="Enron"))["expired"] == 0
    assert (await desk.admin.call("expire_memories", about="Alphabet"))["expired"] == 2
    assert len((await desk.admin.call("forget_memories", about="META"))["forgotten"]) == 3
    assert await desk.alpha.texts(about=["META", "NVDA"]) == []
    assert len(await desk.alpha.texts()) == 3


async def test_the_event_stream_takes_about_and_sends_the_master_only_on_request(desk):
    await load(desk)
    await publish_news(desk)

    async def events(**query):
        return (await desk.alpha.call("watch", after_seq=0, **query))["events"]

    assert [event["memory"]["text"] for event in await events(about="NVDA")] == [NEWS[3][0]]
    assert {event["type"] for event in await events()} == {"memory.stored"}
    assert [event["subject"] for event in await events(type="instrument.recorded", about="FB")] == [
        "meta"
    ] * 2


async def test_a_passage_is_about_the_company_in_its_documents_title(desk):
    await load(desk)
    await desk.alpha.call("store_document", title="Nvidia annual report", text="Sales rose by half.")

    assert await linked_texts(desk.alpha, about="NVDA") == [
        ("Sales rose by half.", [{"instrument_id": "nvidia", "symbol": "NVDA", "matched": ["Nvidia"]}])
    ]


async def test_a_copy_of_a_memory_about_an_earlier_period_keeps_its_holder(desk):
    await load(desk)
    original = await desk.alpha.store("$S was founded then", valid_from="2013-01-01")
    copy = await desk.alpha.call("share_memory", memory_id=original["memory_id"], visibility="pool")

    assert links(original) == await links_of(desk.alpha_peer, copy) == {"sentinel": "S"}
