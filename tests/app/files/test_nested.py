import json

import pytest

from finagent_memory.client.importing.rows import FileError

ROWS = [{"title": "Up", "date": "2024-03-04"}, {"title": "Down", "date": "2024-03-15"}]
SHAPES = {
    "deep wrapper": {"status": "OK", "links": [{"rel": "next"}], "a": {"b": {"c": ROWS}}},
    "nested rows": {"items": [{"id": "x", "content": row} for row in ROWS]},
    "parallel lists": {"s": "ok", "title": ["Up", "Down"], "date": ["2024-03-04", "2024-03-15"]},
    "keyed by date": {"news": {row["date"]: {"title": row["title"]} for row in ROWS}},
    "lists keyed by date": {row["date"]: [{"title": row["title"]}] for row in ROWS},
    "keyed by id": {"a1": ROWS[0], "a2": ROWS[1]},
    "header and rows": {
        "columns": ["title", "date"],
        "index": [0, 1],
        "data": [[*row.values()] for row in ROWS],
    },
    "columns by row number": {name: {str(n): row[name] for n, row in enumerate(ROWS)} for name in ROWS[0]},
    "lists inside rows": [{"page": 1, "articles": ROWS}],
}
SUBMISSIONS = {
    "filings": {
        "recent": {
            "form": ["10-K", "8-K"],
            "filingDate": ["2024-02-20", "2024-03-04"],
            "reportDate": ["2023-12-31", ""],
            "acceptanceDateTime": ["2024-02-20T21:05:00.000Z", "2024-03-04T13:00:00.000Z"],
        },
        "files": [{"name": "older.json", "filingCount": 9}],
    },
    "name": "Acme Inc.",
    "description": "",
    "tickers": ["ACME"],
    "exchanges": ["NYSE"],
    "formerNames": [{"name": "Acme Vans", "from": "2001-01-05"}],
}


def pick(memories, *fields):
    return [tuple(map(memory.get, fields)) for memory in memories]


@pytest.mark.parametrize("shape", SHAPES)
def test_rows_are_found_in_any_usual_shape(read, shape):
    assert pick(read(SHAPES[shape], "a.json"), "text", "known_at") == [tuple(row.values()) for row in ROWS]


def test_options_take_paths_through_objects_and_lists(read):
    row = {
        "content": {"Title": "Up", "pubDate": "2024-03-04", "image": "x"},
        "by": [{"name": "A"}, {"name": "B"}],
    }
    fields = {
        "text": "{content.title}, says {by.0.name}",
        "known_at": "content.pubDate",
        "keywords": "by.name",
    }

    (memory,) = read({"feed": [row]}, "a.json", fields, ignore=["content.image", "by"])

    assert memory == {
        "text": "Up, says A",
        "known_at": "2024-03-04",
        "keywords": ["A", "B"],
        "payload": {"content": {"Title": "Up", "pubDate": "2024-03-04"}},
    }


def test_edgars_submissions_take_their_company_from_the_wrapper(read):
    memories = read(SUBMISSIONS, "a.json", {"text": "{name} filed {form}"})

    assert pick(memories, "text", "symbols", "known_at", "valid_from") == [
        ("Acme Inc. filed 10-K", ["ACME"], "2024-02-20", "2023-12-31"),
        ("Acme Inc. filed 8-K", ["ACME"], "2024-03-04", None),
    ]
    fields = {"text": "filings.recent.form", "known_at": "acceptanceDateTime"}
    assert pick(read(SUBMISSIONS, "a.json", fields), "text", "known_at")[1] == ("8-K", "2024-03-04T13:00:00Z")


def test_a_series_keyed_by_time_is_read_in_the_zone_that_it_states(read):
    reply = {
        "Meta Data": {"2. Symbol": "ACME", "3. Last Refreshed": "2024-03-05", "6. Time Zone": "US/Eastern"},
        "Time Series (5min)": {"2024-03-04 15:55:00": {"1. open": "9.5", "4. close": "9.75"}},
    }

    memories = read(reply, "a.json", {"text": "{symbol} closed at {4. close} from {open}"})

    assert pick(memories, "text", "symbols", "known_at") == [
        ("ACME closed at 9.75 from 9.5", ["ACME"], "2024-03-04T20:55:00Z")
    ]


def test_each_text_in_a_list_is_a_memory(read):
    lines = [
        {"name": "Acme", "observations": ["Reports in March", "Makes vans"]},
        {"from": "Acme", "to": "Bolt"},
    ]

    memories = read("\n".join(map(json.dumps, lines)), "a.jsonl", {"text": "{name}: {observations}"})

    assert pick(memories, "text") == [("Acme: Reports in March",), ("Acme: Makes vans",)]
    assert "Left out 1 of the rows" in read.notes


def test_one_memory_with_lists_of_equal_length_stays_one(read):
    memory = {"text": "Up", "keywords": ["a", "b"], "symbols": ["A", "B"]}

    assert read(memory, "a.json") == [memory]


@pytest.mark.parametrize(
    ("content", "fields", "advice"),
    [
        (SUBMISSIONS, {}, "in filings.recent are form, filingdate"),
        (SHAPES["nested rows"], {"text": "content.lede"}, "are id, content.title, content.date"),
        (SHAPES["nested rows"], {"text": "content"}, "holds objects.*content.title"),
        ({"title": ["Up", "Down"], "date": ["2024-03-04"]}, {}, "title has 2 and date has 1"),
        (
            {"x": SHAPES["keyed by date"], "y": SHAPES["keyed by id"] | {"z": SHAPES["keyed by date"]}},
            {},
            "--rows",
        ),
    ],
)
def test_an_error_names_what_the_file_holds(read, content, fields, advice):
    with pytest.raises(FileError, match=advice):
        read(content, "a.json", fields)


def test_an_option_chooses_among_several_lists(read):
    reply = {"annual": ROWS[:1], "quarterly": ROWS[1:]}

    assert len(read(reply, "a.json")) == 2 and "--rows" in read.notes
    assert pick(read(reply, "a.json", rows="quarterly"), "text") == [("Down",)]
