import asyncio
import json
from contextlib import closing
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from finagent_memory.app.files.readers.formats import conversion_of
from finagent_memory.client import MemoryClient
from finagent_memory.client.importing import importer
from finagent_memory.client.importing.conversion import Options
from finagent_memory.client.importing.spool import Spool

EVERY_VERSION = {"validity": ["upcoming", "current", "superseded", "expired"], "order": "oldest"}
NEWS = [
    "Title,Date,CP",
    "Stocks open the year lower,2008-01-02,1447.16",
    "Lehman files for bankruptcy,2008-09-15,1192.7",
    "Lehman files for bankruptcy,2008-09-15,1192.7",
]


async def test_headlines_are_stored_once_and_hidden_until_their_day_ends(desk, shell):
    options = ("--text", "Title", "--known-at", "Date", "--kind", "observation", "--visibility", "tenant")

    assert await shell.imports(desk.ingester, NEWS, *options) == {"stored": 2, "repeated": 1}
    assert await shell.imports(desk.ingester, NEWS, *options) == {"already_stored": 2, "repeated": 1}

    (lehman, _) = (await desk.alpha.call("list_memories"))["memories"]
    assert (lehman["kind"], lehman["payload"]) == ("observation", {"cp": 1192.7})
    assert lehman["known_at"] == "2008-09-15T23:59:59.999999Z"
    assert await desk.alpha.texts(as_of="2008-09-15T23:00:00Z") == ["Stocks open the year lower"]


async def test_a_dry_run_shows_rows_and_says_when_there_is_no_date(desk, shell):
    (shell.folder / "notes.csv").write_text("Note,Ticker\nTrim before earnings,NVDA\n")

    result = await shell.run(desk.alpha, "import", "notes.csv", "--dry-run")

    assert '{"text":"Trim before earnings","symbols":["NVDA"]}' in result.stdout
    assert "known as of now" in result.stdout
    assert await desk.alpha.texts() == []
    assert await shell.imports_file(desk.alpha, "notes.csv") == {"stored": 1}


async def test_bad_rows_stop_everything_unless_skipped_and_their_file_imports_once_fixed(desk, shell):
    wrong = await desk.alpha.store("Acme is insolvent")
    await desk.alpha.call("retract_memory", memory_id=wrong["memory_id"], reason="A hoax")
    (shell.folder / "notes.csv").write_text("Text,Confidence\nGood,0.5\n=Unsure,high\nAcme is insolvent,1\n")

    result = await shell.run(desk.alpha, "import", "notes.csv")

    assert result.exit_code == 1
    assert [line[:7] for line in result.stderr.splitlines()] == ["Line 3:", "Line 4:", "Error: "]
    assert await desk.alpha.texts() == []

    assert await shell.imports_file(desk.alpha, "notes.csv", "--skip-bad") == {"stored": 1, "bad": 2}
    rejects = shell.folder / "notes.rejects.csv"
    header, unsure, _ = rejects.read_text(encoding="utf-8-sig").splitlines()
    assert unsure.endswith(",'=Unsure,high")
    assert await shell.imports(desk.alpha, [header, unsure.replace(",high", ",90%")]) == {"stored": 1}
    assert await desk.alpha.texts(payload={"rejected_at": {"$ne": "line 3"}}) == ["=Unsure", "Good"]


async def test_a_key_that_may_not_backdate_stores_nothing_and_learns_why(desk, shell):
    (shell.folder / "news.csv").write_text("\n".join(NEWS))

    result = await shell.run(desk.alpha, "import", "news.csv")

    assert result.exit_code == 1
    assert "Line 2:" in result.stderr and "ingester" in result.stderr


async def test_an_edited_file_adds_only_its_new_decisions_and_versions(other_server, shell):
    header = "Text,Kind,Fact Key,Known At,Valid From,Valid To"
    rows = [
        "Hold AAPL,decision,,2024-01-02,,",
        "Target 180,note,AAPL/target,2024-01-05 09:30,2024-01-01,",
        "Target 200,note,AAPL/target,2024-02-05,2024-02-01,",
        "Sell into the night,decision,,2023-11-05 01:30,,",
        "Halted,note,,2024-01-08,2024-01-08,2024-01-09",
    ]
    async with other_server(timezone=ZoneInfo("America/New_York")) as server:
        admin = (await server.desk()).admin

        assert await shell.imports(admin, [header, *rows]) == {"stored": 5}
        edited = [header, "Hold AAPL,decision,,2024-01-03,,", *reversed(rows)]
        assert await shell.imports(admin, edited) == {"stored": 1, "already_stored": 5}

        assert len(await admin.texts(**EVERY_VERSION)) == 6


async def test_an_undated_fact_ends_on_its_last_row_even_if_it_was_so_before(desk, shell):
    async def says(*ratings):
        counts = await shell.imports(desk.alpha, ["text", *ratings], "--fact-key", "value:AAPL/rating")
        assert await desk.alpha.texts() == [ratings[-1]]
        return counts

    assert await says("Buy", "Sell", "Buy") == {"stored": 3}
    assert await says("Buy", "Sell", "Buy") == {"already_stored": 3}
    assert await says("Sell") == {"stored": 1}
    assert await says("Buy") == {"stored": 1}
    assert await says("Sell") == {"stored": 1}


async def test_rows_that_wait_for_review_are_not_queued_twice(desk, shell):
    await desk.admin.call("set_policy", visibility="tenant", review_kinds=["note"])
    notes = ["text,visibility", "Fade the open,tenant"]

    assert await shell.imports(desk.alpha, notes) == {"stored": 1, "pending": 1}
    assert await shell.imports(desk.alpha, notes) == {"already_stored": 1}


async def test_rows_that_were_forgotten_can_be_imported_afresh(desk, shell):
    rows = ["text,kind,date", "Buy AAPL,decision,2024-01-02"]
    await shell.imports(desk.admin, rows)
    (stored,) = (await desk.admin.call("list_memories"))["memories"]
    await desk.admin.call("forget_memory", memory_id=stored["memory_id"], reason="The wrong file")

    assert await shell.imports(desk.admin, rows) == {"stored": 1}
    assert await desk.admin.texts() == ["Buy AAPL"]


async def test_a_decision_dated_today_is_stored_once(desk, shell):
    rows = ["text,kind,date", f"Buy,decision,{datetime.now(UTC).date()}"]

    assert await shell.imports(desk.admin, rows) == {"stored": 1}
    assert "stays hidden" in shell.notes
    assert await shell.imports(desk.admin, [*rows, "Sell,decision,2024-01-02"]) == {
        "stored": 1,
        "already_stored": 1,
    }


async def test_a_runs_key_imports_once_too(desk, shell):
    run = await desk.coordinator.call("create_run", name="replay", clock="2024-01-05")
    agent = await desk.key("alpha", "alpha", run_id=run["run_id"])
    rows = ["text,kind,date", "Buy,decision,2024-01-02", "Sell,decision,2024-01-09"]

    assert await shell.imports(agent, rows) == {"stored": 2}
    assert await shell.imports(agent, rows) == {"already_stored": 2}

    await desk.coordinator.call("move_clock", run_id=run["run_id"], to="2024-02-01")
    assert await agent.texts() == ["Sell", "Buy"]


async def test_an_interrupted_import_goes_on_without_duplicates(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(importer, "BATCH_ROWS", 3)
    path = tmp_path / "decisions.jsonl"
    path.write_text("\n".join(json.dumps({"text": f"Buy {n}", "kind": "decision"}) for n in range(20)))

    def interrupt(_rows):
        raise InterruptedError

    def run(on_stored):
        with MemoryClient(desk.server.url, desk.alpha.secret) as client, closing(Spool()) as spool:
            job = importer.Importer(conversion_of(path, Options()), spool, client)
            job.read(int)
            job.check(int)
            job.store(on_stored)

    with pytest.raises(InterruptedError):
        await asyncio.to_thread(run, interrupt)
    assert 0 < len(await desk.alpha.texts()) < 20
    await asyncio.to_thread(run, int)

    assert sorted(await desk.alpha.texts()) == sorted(f"Buy {n}" for n in range(20))


async def test_rows_stored_without_their_inferred_fields_are_not_stored_again(desk, shell):
    rows = ["title,published,period_end,stock", "Acme beats,2024-02-20,2023-12-31,ACME"]
    bare = ("--symbols", "value:", "--valid-from", "value:")
    assert await shell.imports(desk.admin, rows, *bare) == {"stored": 1}

    grown = [*rows, "Bolt misses,2024-02-21,2023-12-31,BOLT"]
    assert await shell.imports(desk.admin, grown) == {"stored": 1, "already_stored": 1}
    assert await desk.admin.texts(symbols=["BOLT"]) == ["Bolt misses"]


async def test_a_facts_versions_keep_their_order_across_batches(desk, shell, monkeypatch):
    monkeypatch.setattr(importer, "BATCH_ROWS", 2)
    rows = [f"{ticker} target {target},{ticker}/target" for ticker in ("A", "B", "C") for target in range(5)]

    assert await shell.imports(desk.alpha, ["text,fact_key", *rows]) == {"stored": 15}
    assert sorted(await desk.alpha.texts()) == ["A target 4", "B target 4", "C target 4"]


async def test_a_numbered_ticker_in_a_query_does_not_favour_that_year(desk, shell):
    rows = [
        "2024-02-14,Taiwan stock 2002 Island Steel lifts prices",
        "2002-03-01,Steel prices lifted in Asia",
    ]
    await shell.imports(desk.admin, ["date,headline", *rows])

    first, _ = await desk.admin.search("2002.TW steel prices")

    assert "Island Steel" in first["memory"]["text"]


async def test_a_row_is_not_new_because_its_columns_decimal_mark_is_settled_or_open(desk, shell):
    def imports(*lines, options=()):
        return shell.imports(desk.alpha, ["Title;Value", *lines], *options)

    assert await imports("Yield;4.125", options=("--decimal", "point")) == {"stored": 1}
    assert await imports("Yield;4.125") == {"already_stored": 1}

    assert await imports("Volume;12.000") == {"stored": 1}
    assert await imports("Volume;12.000", "Total volume;1.234.567") == {"stored": 1, "already_stored": 1}
    assert await imports("Volume;12.000", options=("--decimal", "comma")) == {"stored": 1}
