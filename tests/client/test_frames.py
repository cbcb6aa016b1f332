"""DataFrames into the store and out of it."""

import asyncio
import io
import json
import subprocess
import sys
import threading
from concurrent.futures import CancelledError, Future
from datetime import UTC, date, datetime
from decimal import Decimal

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

from finagent_memory.client import AsyncMemoryClient, DateWarning, InvalidInput, MemoryClient
from finagent_memory.client.calls import Call
from finagent_memory.client.frames.arguments import FrameOptions
from finagent_memory.client.frames.methods import in_thread
from finagent_memory.client.importing.mapping import FIELDS
from finagent_memory.schema import experiments, limits
from tests.command_line import reply
from tests.examples.programs import code_blocks, execute

pytestmark = pytest.mark.filterwarnings("error::finagent_memory.client.DateWarning")

NEWS = """\
Headline,Ticker,Period,Filed,Shares,Margin,Region
Acme beats estimates,ACME,2023-12-31,2024-02-01,1200,0.1,US
Bolt misses estimates,BOLT,2023-12-31,2024-02-05,,12.5,
Acme raises its outlook,ACME,2024-03-31,2024-05-02,900,3,US
"""
READERS = {
    "pandas": lambda file: pd.read_csv(file),
    "pandas, all text": lambda file: pd.read_csv(file, dtype=str),
    "pandas, indexed": lambda file: pd.read_csv(
        file, parse_dates=["Period", "Filed"], dtype={"Region": "category", "Margin": "float32"}
    ).set_index(["Filed", "Ticker"]),
    "pandas, nullable": lambda file: pd.read_csv(file, dtype_backend="numpy_nullable"),
    "pandas on Arrow": lambda file: pd.read_csv(file, dtype_backend="pyarrow", parse_dates=["Filed"]),
    "polars": lambda file: pl.read_csv(file, try_parse_dates=True, schema_overrides={"Margin": pl.Float32}),
    "polars, lazy": lambda file: pl.scan_csv(file),
    "arrow": lambda file: pyarrow.csv.read_csv(file),
}
VINTAGES = {
    "date": ["2021-01-01", "2021-01-01", "2021-04-01"],
    "realtime_start": ["2021-04-29", "2022-07-28", "2021-07-29"],
    "value": [100.0, 101.5, 103.0],
}


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def end_of(*day):
    return utc(*day, 23, 59, 59, 999_999)


def rows(frame):
    """The rows of either library's frame, with None for what is missing."""
    table = frame.to_arrow() if isinstance(frame, pl.DataFrame) else pa.Table.from_pandas(frame)
    return table.to_pylist()


def cells(frame, *names):
    return [tuple(row[name] for name in names) for row in rows(frame)]


@pytest.fixture
async def memory(desk):
    async with AsyncMemoryClient(desk.server.url, desk.admin.secret) as client:
        yield client


@pytest.fixture(params=["pandas", "polars"])
def frames(memory, request):
    return getattr(memory, request.param)


async def preview(memory, frame, **options):
    report = await memory.store_frame(frame, dry_run=True, **options)
    assert report.bad == {}
    return report.first_rows


async def test_a_frame_and_its_csv_give_the_same_memories(desk, memory, tmp_path):
    file = tmp_path / "news.csv"
    file.write_text(NEWS)
    expected = (await reply(desk.admin, f"import {file} --dry-run"))["first_rows"]

    assert [(row["known_at"], row["valid_from"]) for row in expected][:1] == [("2024-02-01", "2023-12-31")]
    for name, read in READERS.items():
        found = await preview(memory, read(file))
        assert json.dumps(found, sort_keys=True) == json.dumps(expected, sort_keys=True), name


async def test_storing_again_adds_nothing_on_either_client(desk, memory, monkeypatch):
    frame = pd.read_csv(io.StringIO(NEWS)).iloc[[0, 1, 2, 0]]

    first = await memory.store_frame(frame, kind="decision")
    with MemoryClient(desk.server.url, desk.admin.secret) as blocking:
        again = await asyncio.to_thread(blocking.store_frame, pl.from_pandas(frame), kind="decision")
        monkeypatch.setattr(limits, "PAGE_SIZE", 1)
        listed = await asyncio.to_thread(blocking.pandas.memories, order="oldest")

    assert (first.stored, first.repeated, again.stored, again.already_stored) == (3, 1, 0, 3)
    assert first.memory_ids == again.memory_ids == [*listed.memory_id, listed.memory_id[0]]
    assert list(listed.known_at) == [end_of(2024, 2, 1), end_of(2024, 2, 5), end_of(2024, 5, 2)]
    assert list((await memory.polars.memories(limit=2))["memory_id"]) == first.memory_ids[2:0:-1]


async def test_work_that_is_cancelled_makes_no_further_call(memory):
    answered, cancelled, outcome = threading.Event(), threading.Event(), Future()

    def work(send):
        health = Call("GET", "/health", dict)
        send(health)
        answered.set()
        cancelled.wait(30)
        try:
            outcome.set_result(send(health))
        except CancelledError:
            outcome.set_result("stopped")

    task = asyncio.create_task(in_thread(work, memory))
    assert await asyncio.to_thread(answered.wait, 30)
    task.cancel()
    await asyncio.wait([task])
    cancelled.set()

    assert await asyncio.wrap_future(outcome) == "stopped"


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize(
    ("csv", "options", "question"),
    [
        ("text,Date,Timestamp\nUp,2024-01-02,2024-01-03", {}, "Choose with `known_at=`, and"),
        ("text,Date,Date\nUp,2024-01-02,2024-01-03", {}, "Either date or date_2"),
        ("text,date\nUp,01/02/2024", {}, 'Give `date_order="dmy"` or `date_order="mdy"`.'),
        ("date,v\n2024-01-01,1\n2024-02-01,2\n2024-03-01,3", {"text": "CPI {v}"}, '`valid_from="date"` to'),
        ("a,b\n1,2", {}, "holds the text with `text=`. The columns are a, b"),
        ("text\nUp", {"symbols": "AAPL"}, "`symbols=`: there is no column 'AAPL'"),
        ("text\nUp", {"timezone": "Mars/Base"}, "not a time zone"),
        ("text\nUp", {"date_order": "dym"}, "one of dmy, mdy, ymd"),
        ("text\nUp", {"known_at": pd.Series([1])}, "the name of a column, not a Series"),
    ],
)
def test_what_is_unclear_stops_before_any_request(read, csv, options, question):
    offline = MemoryClient(http=httpx.Client(transport=httpx.MockTransport(pytest.fail)))

    with pytest.raises(InvalidInput) as refusal:
        offline.store_frame(read(io.BytesIO(csv.encode())), **options)

    assert question in refusal.value.detail
    assert "--" not in refusal.value.detail


async def test_rows_known_now_raise_a_warning_that_names_the_argument(memory):
    quarters = pd.DataFrame({"text": ["Revenue rose"]}, index=pd.to_datetime(["2023-12-31"]))

    with pytest.warns(DateWarning, match='give `known_at="index"`') as caught:
        report = await memory.store_frame(quarters)

    assert (report.stored, report.notes, caught[0].filename) == (1, [str(caught[0].message)], __file__)
    assert (await preview(memory, quarters, known_at="index"))[0]["known_at"] == "2023-12-31"
    assert (await memory.store_frame(quarters, known_at="value:")).already_stored == 1


async def test_a_bad_row_stores_nothing_unless_it_is_skipped(memory):
    frame = pd.DataFrame(
        {"text": ["Up", "Down", None], "date": pd.to_datetime(["2024-01-02", None, "2024-01-04"])}
    )

    with pytest.raises(InvalidInput, match="Row 1: date: It is empty") as refusal:
        await memory.store_frame(frame)
    assert (await memory.list_memories()).total == 0
    report = await memory.store_frame(frame, skip_bad=True)

    assert list(report.bad) == list(refusal.value.context["bad"]) == [1, 2]
    assert [bool(memory_id) for memory_id in report.memory_ids] == [True, False, False]
    assert (await memory.list_memories()).total == report.stored == 1
    assert (await memory.store_frame(frame[:0])).rows == 0


async def test_daily_bars_as_yfinance_gives_them_are_known_at_their_days_end(memory):
    days = pd.DatetimeIndex(["2024-03-04", "2024-03-05"], name="Date")
    headers = pd.MultiIndex.from_product([["Close", "Volume"], ["AAPL", "MSFT"]], names=["Price", "Ticker"])
    both = pd.DataFrame([[175.1, 414.9, 81, 17], [170.0, 402.6, np.nan, 26]], days, headers)
    text = "{Ticker} closed at {Close} on {Date}"

    one = await preview(memory, both.loc[:, (slice(None), ["AAPL"])], text=text)
    stacked = await preview(memory, both.stack(future_stack=True), text=text)
    local = await preview(memory, both.tz_localize("America/New_York"), text=("Close", "MSFT"))

    assert one == stacked[::2]
    assert one[0] == {
        "text": "AAPL closed at 175.1 on 2024-03-04",
        "symbols": ["AAPL"],
        "known_at": "2024-03-04",
        "payload": {"close": 175.1, "volume": 81},
    }
    assert (local[0]["text"], local[0]["known_at"]) == ("414.9", "2024-03-05T04:59:59.999999Z")


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
async def test_a_time_keeps_its_instant_in_an_hour_that_is_repeated(memory, convert):
    times = pd.to_datetime(["2023-11-05T05:30:00.000000900Z", "2023-11-05T06:30:00.0Z"])
    frame = pd.DataFrame({"text": ["Early", "Late"], "published": times.tz_convert("America/New_York")})

    found = await preview(memory, convert(frame))

    assert [row["known_at"] for row in found] == ["2023-11-05T05:30:00Z", "2023-11-05T06:30:00Z"]


async def test_every_kind_of_cell_and_label_becomes_plain_json(memory):
    odd = {
        0: "Acme splits",
        "tickers": np.array(["ACME", "BOLT"]),
        "price": Decimal("12.50"),
        "id": Decimal(2**60 + 1),
        "deal": {"size": np.int64(3), "on": np.datetime64("2024-01-02T10:00", "ns"), "fee": pd.NA},
        "halted": np.True_,
        "gone": pd.NaT,
        "ratio": np.inf,
    }
    nested = pl.DataFrame({"content": [{"title": "Acme splits", "pubDate": utc(2024, 1, 2, 10)}]})

    (row,) = await preview(
        memory, pd.DataFrame([odd]), text=0, known_at=date(2024, 1, 2), keywords=["a, b"], confidence=0.5
    )
    (inner,) = await preview(memory, nested)

    assert row == {
        "text": "Acme splits",
        "symbols": ["ACME", "BOLT"],
        "keywords": ["a, b"],
        "confidence": 0.5,
        "known_at": "2024-01-02",
        "payload": {
            "price": 12.5,
            "id": 2**60 + 1,
            "deal": {"size": 3, "on": "2024-01-02T10:00:00", "fee": None},
            "halted": True,
        },
    }
    assert (inner["text"], inner["known_at"]) == ("Acme splits", "2024-01-02T10:00:00Z")


async def test_every_field_is_a_keyword_and_nothing_else_is(memory):
    assert set(FIELDS) <= set(FrameOptions.__annotations__)
    with pytest.raises(TypeError, match="'knownat'"):
        await memory.store_frame(pd.DataFrame(), knownat="date")
    with pytest.raises(InvalidInput, match="not a list"):
        await memory.store_frame([{"text": "Up"}])


async def test_a_frame_has_the_same_types_empty_and_full(memory, frames):
    empty = await frames.memories()
    payload = {"n": 2**60 + 1, "x": 1, "source": "feed", "ok": True, "tags": ["a"], "Deal": {"Size": 3}}
    await memory.store(
        "Perpetual", known_at="1600-01-01T00:00:00.000001", valid_to="9999-01-01", payload=payload
    )
    await memory.store("Plain", symbols="ACME", confidence=0.5, payload={"x": 2.5, "Deal": 7})

    full = await frames.memories(order="oldest")
    spread = await frames.memories(order="oldest", payload_columns=True)
    hits = await frames.search("perpetual", payload_columns="Deal.Size")
    none = await frames.search("perpetual", symbols="NONE")

    assert (len(empty), list(empty.columns), list(empty.dtypes)) == (0, list(full.columns), list(full.dtypes))
    assert str(full["valid_to"].dtype) in ("datetime64[us, UTC]", str(pl.Datetime("us", "UTC")))
    assert (str(full["document.page"].dtype), str(none["score"].dtype).lower()) == ("Int64", "float64")
    assert cells(full, "valid_to", "symbols", "confidence") == [
        (utc(9999, 1, 1), [], None),
        (None, ["ACME"], 0.5),
    ]
    assert (rows(full)[0]["known_at"], json.loads(full["payload"][0])) == (
        utc(1600, 1, 1, 0, 0, 0, 1),
        payload,
    )
    assert cells(spread, "n", "x", "payload.source", "ok", "tags", "Deal") == [
        (2**60 + 1, 1.0, "feed", True, ["a"], '{"Size":3}'),
        (None, 2.5, None, None, None, "7"),
    ]
    best = (await memory.search("perpetual")).results[0]
    assert cells(hits, "text", "score", "Deal.Size")[0] == ("Perpetual", best.score, 3)


async def test_a_frame_that_was_read_is_already_stored(memory, frames):
    await memory.store("Buy", kind="decision", payload={"size": 1}, known_at="2024-01-02T00:00:00Z")
    await memory.store("Acme makes tin", payload="12", symbols="ACME")
    await memory.store_document(text="We expect tin shipments to grow.", title="Acme's call")

    report = await memory.store_frame(await frames.search("tin", payload_columns=True))

    assert (report.stored, report.already_stored) == (0, 3)


async def test_vintages_are_every_version_known_at_the_basis(memory, frames):
    await memory.store_frame(pl.DataFrame(VINTAGES), series="GDPC1")
    first, revised, second = (
        (utc(2021, 1, 1), end_of(2021, 4, 29), 100),
        (utc(2021, 1, 1), end_of(2022, 7, 28), 101.5),
        (utc(2021, 4, 1), end_of(2021, 7, 29), 103),
    )

    async def read(method, *key, **query):
        return cells(await method(*key, **query), "valid_from", "known_at", "value")

    assert await read(frames.vintages, "FRED/GDPC1") == [first, revised, second]
    assert await read(frames.vintages, fact_key_prefix="FRED/", as_of="2022-01-01") == [first, second]
    assert await read(frames.facts, "FRED/GDPC1") == [revised, second]
    assert await read(frames.vintages, fact_key="FRED/NONE") == []


async def trade(memory, name, size, **options):
    run = await memory.run(name, clock="2020-01-01", params={"size": size}, **options)
    agent = await run.agent("alpha", "momentum")
    for day, symbol in ((1, "ACME"), (2, "BOLT")):
        await run.advance(date(2020, 1, day))
        decision = await agent.store(f"Buy {symbol}", kind="decision", symbols=symbol, payload={"size": size})
        await agent.record_outcome(decision.memory_id, size * day, known_at="2020-01-08", horizon="5d")
    await agent.record_outcome(decision.memory_id, -size, known_at="2020-01-03", horizon="1d")
    return run, agent, decision


async def test_a_runs_decisions_agree_with_its_summary(memory, frames, monkeypatch):
    monkeypatch.setattr(experiments, "SERIES_POINTS", 1)
    await memory.store("A real trade", kind="decision", visibility="tenant", known_at="2019-06-03")
    run, agent, last = await trade(memory, "with", 1)
    await agent.correct(last.memory_id, "Buy more BOLT", reason="A typo", payload={"size": 1})
    blank, _, _ = await trade(memory, "without", 3, no_memory=True)
    unsettled = await frames.decisions(run, horizons="5d")
    await run.finish()
    await blank.finish()

    decisions = await frames.decisions(run, payload_columns="size")
    hidden = await frames.decisions(blank.run_id)
    compared = await frames.compare(run, blank)

    assert cells(unsettled, "outcome_5d", "settled_at_5d") == [(None, None)] * 2
    assert cells(decisions, "decided_at", "text", "outcome_1d", "outcome_5d", "settled_at_1d", "size") == [
        (utc(2020, 1, 1), "Buy ACME", None, 1, None, 1),
        (utc(2020, 1, 2), "Buy more BOLT", -1, 2, end_of(2020, 1, 3), 1),
    ]
    assert cells(hidden, "symbols", "text", "outcome_1d", "outcome_5d") == [
        (["ACME"], "Buy ACME", None, 3),
        (["BOLT"], "Buy BOLT", -3, 6),
    ]
    assert cells(await frames.outcomes(run), "value", "total") == [(1, 1), (2, 3)]
    assert cells(await frames.summary(run), "name", "horizon", "decisions", "mean") == [
        ("with", "5d", 2, 1.5)
    ]
    assert cells(await frames.summary(run, by="instrument"), "symbol", "mean") == [("ACME", 1), ("BOLT", 2)]
    assert cells(compared, "name", "params.size", "mean", "difference", "pairs") == [
        ("with", 1, 1.5, None, None),
        ("without", 3, 4.5, 3, 2),
    ]


async def test_a_run_with_no_decisions_gives_empty_frames(memory, frames):
    run = await memory.run("idle", clock="2020-01-01")

    for frame, column in (
        (await frames.decisions(run, horizons=["5d"]), "outcome_5d"),
        (await frames.outcomes(run), "drawdown"),
        (await frames.summary(run, by="agent"), "sharpe"),
    ):
        assert (len(frame), str(frame[column].dtype).lower()) == (0, "float64")


@pytest.mark.parametrize("library", ["pandas", "polars"])
async def test_a_missing_library_is_named(memory, monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)

    with pytest.raises(ModuleNotFoundError, match=f"pip install {library}"):
        await getattr(memory, library).memories()


@pytest.mark.slow
def test_the_client_imports_neither_library():
    script = "import sys, finagent_memory.client.frames.storing; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout

    assert "httpx" in loaded.split()
    assert not {"pandas", "polars", "pyarrow", "numpy"} & set(loaded.split())


@pytest.mark.slow
async def test_the_guide_runs(desk):
    result = await execute(desk.admin, sys.executable, "-c", "\n".join(code_blocks("frames.md", "python")))

    assert result.returncode == 0, result.stdout
    assert result.stdout.splitlines()[:2] == ["3 0", "[4.1, 4.4]"]
