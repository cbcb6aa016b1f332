"""One backtest, to ask two things: does the future leak in, and does the memory change the result?

    finagent-memory start
    python examples/backtest.py headlines.csv --price Close

All the headlines are loaded first, into a new tenant. Four rule-based agents then walk through the dates, and
each memory that they recall is checked against the day on which they recalled it: once with run keys, and
once with plain keys. The run is also repeated with no lessons and with no memory, and the three are compared.
The rules are toys: this says nothing about returns.
"""

import argparse
import csv
import io
import math
import re
import secrets
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time
from pathlib import Path

from finagent_memory.app.cli.experiments import print_comparison
from finagent_memory.app.cli.support import connect, variable
from finagent_memory.app.datadir import DataDir, write_private
from finagent_memory.app.settings import Settings
from finagent_memory.client import MemoryClient, RunHandle, ServiceError
from finagent_memory.schema.errors import StartupError
from finagent_memory.schema.fields import Kind
from finagent_memory.schema.memories import Memory

POOLS = ("alpha", "risk", "execution", "cost")
GRANTS = (("alpha", "execution"), ("risk", "execution"), ("execution", "cost"))
VARIANTS = ("memory", "no lessons", "no memory")
HORIZON_DAYS = 5
MOST_STEPS = 60  # By default. It is enough for an interval, and soon over.
BASIS_POINTS_PER_TRADE = 2
SIDES = {1: "long", 0: "flat", -1: "short"}
WARNINGS_HEEDED = 4  # Of the five lessons that a search recalls.
UP = re.compile(r"\b(gain|ris|rose|rall|record|beat|jump|surg|rebound|strong|soar|climb)", re.IGNORECASE)
DOWN = re.compile(r"\b(fall|fell|drop|loss|plung|fear|warn|slid|crash|weak|worst|crisis)", re.IGNORECASE)


@dataclass
class Day:
    date: date
    headlines: list[str] = field(default_factory=list[str])
    price: float | None = None

    @property
    def close(self) -> datetime:
        return datetime.combine(self.date, time.max)


def tone(texts: Iterable[str]) -> int:
    """1, 0 or -1, by counting hopeful and fearful words."""
    balance = sum(len(UP.findall(text)) - len(DOWN.findall(text)) for text in texts)
    return (balance > 0) - (balance < 0)


class Desk:
    """The four agents. They never pass `as_of`: only their keys differ between the passes."""

    def __init__(self, agents: dict[str, MemoryClient]) -> None:
        self.agents = agents
        self.recalled: Counter[str] = Counter()
        self.from_future: Counter[str] = Counter()

    def trade(self, day: Day) -> Memory:
        call = self.alpha(day)
        self.risk(day)
        self.execution(day)
        self.cost(day)
        return call

    def alpha(self, day: Day) -> Memory:
        """Follow the tone of today's headlines and of similar recalled ones, unless lessons warn."""
        news = self.search("alpha", day, day.headlines[0])
        lessons = self.search("alpha", day, day.headlines[0], kind="lesson")
        side = tone([*day.headlines, *(memory.text for memory in news)])
        if sum(lesson.payload["lost"] == side for lesson in lessons) >= WARNINGS_HEEDED:
            side = 0
        return self.write("alpha", day, f"Go {SIDES[side]}", side, [*news, *lessons])

    def risk(self, day: Day) -> None:
        """Halve the position when recalled headlines that resemble today's were fearful."""
        news = self.search("risk", day, f"Risk of losses: {day.headlines[-1]}")
        limit = 0.5 if tone(memory.text for memory in news) < 0 else 1.0
        self.write("risk", day, f"Hold at most {limit:.0%}", limit, news)

    def execution(self, day: Day) -> None:
        """Trade in the alpha agent's direction, within the risk agent's limit."""
        advice = self.latest("execution", day, ["alpha", "risk"])
        position = math.prod(memory.payload["value"] for memory in advice) if advice else 0
        self.write("execution", day, f"Move to {position:+.0%}", position, advice)

    def cost(self, day: Day) -> None:
        """Charge for the change between the last two positions."""
        orders = self.latest("cost", day, ["execution"])
        now, before, *_ = [*(order.payload["value"] for order in orders), 0, 0]
        cost = abs(now - before) * BASIS_POINTS_PER_TRADE
        self.write("cost", day, f"Charge {cost:g} basis points", cost, orders)

    def settle(self, call: Memory, opened: Day, closed: Day) -> None:
        """Record a decision's outcome from the price, or else from whether later news agreed with it."""
        move = closed.price / opened.price - 1 if opened.price and closed.price else tone(closed.headlines)
        agent, side = self.agents["alpha"], call.payload["value"]
        agent.record_outcome(call.memory_id, side * move, horizon=f"{HORIZON_DAYS}d")
        if side * move < 0:
            lesson = f"Going {SIDES[side]} lost after this news: {opened.headlines[0]}"
            agent.store(lesson, kind="lesson", payload={"day": closed.date, "lost": side})

    def search(self, pool: str, day: Day, query: str, kind: Kind = "observation") -> list[Memory]:
        hits = self.agents[pool].search(query, kind=kind, limit=5).results
        return self.tally(pool, day, [hit.memory for hit in hits])

    def latest(self, pool: str, day: Day, authors: list[str]) -> list[Memory]:
        return self.tally(pool, day, self.agents[pool].list_memories(pool_id=authors, limit=2).memories)

    def tally(self, pool: str, day: Day, memories: list[Memory]) -> list[Memory]:
        # The day in the payload is our own record, so the count does not depend on the server's timestamps.
        self.recalled[pool] += len(memories)
        self.from_future[pool] += sum(memory.payload["day"] > str(day.date) for memory in memories)
        return memories

    def write(self, pool: str, day: Day, text: str, value: float, grounds: list[Memory]) -> Memory:
        return self.agents[pool].store(
            f"{text} on {day.date}",
            kind="decision",
            visibility="pool",
            payload={"day": day.date, "value": value},
            derived_from=[memory.memory_id for memory in grounds],
        )


def walk(desk: Desk, days: list[Day], every: int, advance: Callable[[datetime], object]) -> Desk:
    due: dict[int, tuple[Memory, Day]] = {}
    for index, day in enumerate(days):
        trading = index % every == 0
        if trading or index in due:
            advance(day.close)
        if index in due:
            desk.settle(*due.pop(index), day)
        if trading:
            due[index + HORIZON_DAYS] = desk.trade(day), day
    return desk


def start_runs(memory: MemoryClient, days: list[Day], every: int) -> list[RunHandle]:
    return [
        memory.run(
            name,
            clock=days[0].date,
            experiment="example",
            params={"every": every},
            no_lessons=name == "no lessons",
            no_memory=name == "no memory",
        )
        for name in VARIANTS
    ]


def with_run_keys(run: RunHandle, days: list[Day], every: int) -> Desk:
    print(f"Running with {run.name}.", flush=True)
    with run:
        desk = walk(Desk({pool: run.agent(pool, "rules") for pool in POOLS}), days, every, run.advance)
        run.finish()
    return desk


def with_plain_keys(memory: MemoryClient, days: list[Day], every: int) -> Desk:
    agents = {pool: memory.with_key(memory.create_key(pool, "rules").secret) for pool in POOLS}
    return walk(Desk(agents), days, every, advance=lambda _: None)


def set_up(memory: MemoryClient, days: list[Day]) -> None:
    for pool, reader in GRANTS:
        memory.create_grant(pool, reader_pool_id=reader)
    feed = memory.with_key(memory.create_key("data", "newswire", role="ingester").secret)
    news = {"kind": "observation", "visibility": "tenant"}
    rows = [
        {"text": text, "known_at": day.date, "payload": {"day": day.date}, **news}
        for day in days
        for text in day.headlines
    ]
    for start in range(0, len(rows), 500):
        feed.store_batch(rows[start : start + 500])


def read_days(path: Path, options: argparse.Namespace) -> list[Day]:
    data = path.read_bytes()
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else options.encoding).lstrip(
        "\ufeff"
    )
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter, restval="")
    reader.fieldnames = header = [name.strip().lower() for name in reader.fieldnames or ()]

    def column(option: str, *usual: str) -> str:
        named = getattr(options, option)
        found = [name for name in ([named.lower()] if named else usual) if name in header]
        if not found and (named or option != "price"):
            raise ValueError(f"name the {option} column with --{option}; the file has {header}")
        return found[0] if found else ""

    texts, dates = column("text", "headline", "title", "text"), column("date", "date", "day")
    prices = column("price", "close", "price", "cp")
    days: dict[date, Day] = {}
    for row in reader:
        if not row[texts].strip():
            continue
        try:
            when = read_date(row[dates].strip(), options.date_format)
            day = days.setdefault(when, Day(when))
            if prices and math.isfinite(price := float(row[prices].strip() or "nan")):
                day.price = price
        except ValueError as error:
            raise ValueError(f"line {reader.line_num}: {error} (see --date-format and --price)") from None
        day.headlines.append(row[texts].strip())
    if not days:
        raise ValueError("it holds no headlines")
    return [days[when] for when in sorted(days)]


def read_date(text: str, pattern: str | None) -> date:
    return (datetime.strptime(text, pattern) if pattern else datetime.fromisoformat(text)).date()  # noqa: DTZ007


def report(title: str, desk: Desk) -> None:
    recalled, leaked = desk.recalled.total(), desk.from_future.total()
    print(f"\n{title}: {leaked:,} of {recalled:,} recalled memories came from the future")
    for pool in POOLS:
        print(f"  {pool:<10}{desk.from_future[pool]:>7,} of {desk.recalled[pool]:,}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path, help="a CSV of dated headlines, such as app/demo/headlines.csv")
    parser.add_argument("--text", help="the headlines' column (default: headline, title or text)")
    parser.add_argument("--date", help="the dates' column (default: date or day)")
    parser.add_argument("--price", help="the closing prices' column, if any (default: close, price or cp)")
    parser.add_argument("--date-format", help="such as %%d/%%m/%%Y (default: ISO 8601)")
    parser.add_argument("--encoding", default="utf-8")
    parser.add_argument(
        "--every", type=int, help=f"trade on every Nth date (default: 5, or as needed for {MOST_STEPS} steps)"
    )
    options = parser.parse_args()
    if options.every is not None and options.every < 1:
        parser.error("--every must be 1 or more")
    try:
        days = read_days(options.file, options)
    except (OSError, ValueError, LookupError, csv.Error) as error:
        sys.exit(f"Cannot read {options.file}: {error}")
    every = options.every or max(HORIZON_DAYS, math.ceil(len(days) / MOST_STEPS))

    # The local server and its admin key, or MEMORY_URL and MEMORY_API_KEY.
    with connect() as admin:
        tenant = admin.create_tenant(f"backtest-{secrets.token_hex(4)}")
        folder = DataDir(Settings.from_environment().data_dir)
        folder.create()
        write_private(key_file := folder.root / "backtest.key", tenant.secret)
        memory = admin.with_key(tenant.secret)
        count = sum(len(day.headlines) for day in days)
        print(f"Loading {count:,} headlines, {days[0].date} to {days[-1].date}, into {tenant.tenant_id}.")
        print(f"Trading on {len(days[::every]):,} of {len(days):,} dates (--every {every}).", flush=True)
        set_up(memory, days)
        runs = start_runs(memory, days, every)
        desks = [with_run_keys(run, days, every) for run in runs]
        report("With run keys", desks[0])
        report("With plain keys", with_plain_keys(memory, days, every))
        print("\nThe same toy rules, with less to remember. This says nothing about returns.\n", flush=True)
        print_comparison(memory.compare(runs))
        print("\nThe runs stay on the server. To look at them:")
        key = f"MEMORY_API_KEY=$(cat {shlex.quote(str(key_file))}) " if variable("MEMORY_API_KEY") else ""
        print(f"  {key}finagent-memory console")


if __name__ == "__main__":
    try:
        main()
    except (ServiceError, StartupError) as error:
        sys.exit(str(error))
