"""A basis that names the first ranker repeats its read. These scores were recorded from release 6cb8b18."""

import pytest

from tests.store.search.rows import Row, hits, instant, vector

MEMORIES = [
    ("Ann: When did we sell copper?", "call", "2022-05-02T10:00"),
    ("Bob: We sold it last week, and hedged", "call", "2022-05-02T10:01"),
    ("Ann: I think that copper supply is tight", "call", "2022-05-02T10:02"),
    ("Copper sales, in millions:", "report", "2023-02-01T09:00"),
    ("Metal | 2022 | 2021\nCopper | 410 | 380", "report", "2023-02-01T09:01"),
    ("Copper rallied on 2022.TW's results", None, "2023-06-01T09:00"),
]
BY_KEYWORD = {
    "When has Ann sold copper?": [
        (0, 2.300000011920929),
        (2, 1.7798732072114944),
        (1, 1.7244303226470947),
        (4, 0.14095903560519218),
        (3, 0.1365291029214859),
        (5, 0.12855659425258636),
    ],
    "change in copper sales": [
        (3, 2.0),
        (4, 1.2420172691345215),
        (2, 0.20533861126750708),
        (0, 0.20115402340888977),
        (5, 0.18940779566764832),
    ],
    "copper at 2022.TW": [
        (5, 2.0),
        (4, 0.38533591479063034),
        (3, 0.2290690429508686),
        (2, 0.08034234633669257),
        (0, 0.07870505005121231),
    ],
}
WITH_VECTORS = {
    "When has Ann sold copper?": [
        (0, 2.503612346947193),
        (2, 2.419940397143364),
        (1, 2.122608006000519),
        (3, 1.3365291431546211),
        (4, 1.3275697864592075),
        (5, 0.8350251838564873),
    ],
    "change in copper sales": [
        (3, 3.200000047683716),
        (4, 2.4286280274391174),
        (2, 1.2282231226563454),
        (1, 0.9268316552042961),
        (5, 0.8958763927221298),
        (0, 0.7875836715102196),
    ],
    "copper at 2022.TW": [
        (5, 2.7064685821533203),
        (4, 1.4685573503375053),
        (3, 1.3256797678768635),
        (2, 1.1068020276725292),
        (1, 0.8416313230991364),
        (0, 0.6687098704278469),
    ],
}


@pytest.mark.parametrize(("text", "recorded"), WITH_VECTORS.items())
def test_the_first_ranker_gives_the_recorded_scores(text, recorded):
    rows = [
        Row(memory, vector(100 - 17 * n, 23 * n), instant(known_at), session=session)
        for n, (memory, session, known_at) in enumerate(MEMORIES)
    ]

    def scores(**options):
        return [(hit.position, hit.score) for hit in hits(rows, text, vector(60, 80), **options)]

    assert scores(ranker=1) == recorded != scores()


async def test_a_basis_keeps_its_ranker_through_searches_receipts_and_cursors(own_server):
    async with own_server(embedding_model="none") as server:
        desk = await server.desk()
        for text, session, known_at in MEMORIES:
            await desk.admin.store(text, session_id=session, known_at=known_at, visibility="tenant")

        for query, recorded in BY_KEYWORD.items():
            latest = await desk.alpha.call("search_memories", query=query, as_of="2024-03-13")
            basis = latest["basis"] | {"ranker": "1/none"}
            first = await desk.alpha.call("search_memories", query=query, basis=basis)

            assert [(hit["memory"]["text"], hit["score"]) for hit in first["results"]] == [
                (MEMORIES[position][0], score) for position, score in recorded
            ]
            assert (first["basis"], latest["basis"]["ranker"]) == (basis, "2/none")
            assert first["results"] != latest["results"]
            assert await desk.alpha.call("search_memories", query=query, basis=latest["basis"]) == latest

        assert basis in [receipt["basis"] for receipt in (await desk.admin.call("list_receipts"))["receipts"]]
        page = await desk.alpha.call("list_memories", basis=basis, limit=4)
        rest = await desk.alpha.call("list_memories", cursor=page["next_cursor"])
        assert (rest["basis"], len(rest["memories"])) == (basis, 2)


async def test_an_unknown_ranker_is_answered_by_the_latest(desk):
    latest = await desk.alpha.call("search_memories", query="copper")

    reply = await desk.alpha.call("search_memories", query="copper", ranker="other/model")

    assert reply["basis"]["ranker"] == latest["basis"]["ranker"]
