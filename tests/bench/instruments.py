"""Linking and masking company names, and what a security master costs."""

import json
import random
import re
import time
from functools import partial
from statistics import mean

from tests.bench.texts import Texts, observations, read_headlines
from tests.bench.timing import interleave, meanwhile, timed, together

INSTRUMENTS = 10_000

_HISTORY = "instruments/sp500_history.csv"
_MENTIONS = "instruments/mentions.jsonl"
_MENTIONS_KNOWN_AT = "2022-12-31"
_AFTER_ALL_HEADLINES = "2025-01-01"
_RENAME_ANNOUNCED = "2021-10-28"
_BATCH = 2_000
_BATCHES_AT_ONCE = 3
_PAUSE_SECONDS = 0.02
_POSSESSIVE = re.compile(r"['\u2019]s?$")


def run(bench):
    _linking_and_masking(bench)
    admin = with_master(bench, bench.service, bench.service.new_tenant())
    _store_all(admin, bench.texts.headlines)
    _add_made_instruments(admin, bench.size(INSTRUMENTS, quick=2_000))
    _costs(bench, admin)
    _runs(bench, admin)
    _following_a_rename(bench, admin)
    _adding_one(bench)


def recall(paragraphs, links):
    """The share of the tagged mentions whose company is linked. An id is a CIK, then any share class."""
    return mean(
        int(mention["cik"]) in {int(link["instrument_id"].partition(":")[0]) for link in linked}
        for paragraph, linked in zip(paragraphs, links, strict=True)
        for mention in paragraph["mentions"]
    )


def precision(paragraphs, links):
    """The share of the links whose words overlap a labelled name, somewhere in the text."""
    return mean(
        bool(_covered(paragraph["text"], link["matched"]) & _covered(paragraph["text"], paragraph["names"]))
        for paragraph, linked in zip(paragraphs, links, strict=True)
        for link in linked
    )


def is_masked(name, shown):
    return not _covered(shown, [_POSSESSIVE.sub("", name)])


def _covered(text, phrases):
    """The positions of the characters in every use of these phrases as whole words."""
    uses = (use for each in phrases for use in re.finditer(rf"(?<!\w){re.escape(each)}(?!\w)", text))
    return {position for use in uses for position in range(*use.span())}


def _linking_and_masking(bench):
    with (bench.data / _MENTIONS).open(encoding="utf-8") as file:
        paragraphs = [json.loads(line) for line in file]
    admin = with_master(bench, bench.service, bench.service.new_tenant())
    stored = admin.store_all(observations((each["text"], _MENTIONS_KNOWN_AT) for each in paragraphs))
    ids = [memory["memory_id"] for memory in stored]

    def read_by(client):
        memories = {each["memory_id"]: each for each in _listed(client)}
        return [memories[memory_id] for memory_id in ids]

    links = [memory["instruments"] for memory in read_by(admin)]
    bench.figure("linking, recall", recall(paragraphs, links), at_least=0.96)
    bench.figure("linking, precision", precision(paragraphs, links), at_least=0.97)

    shown = [memory["text"] for memory in read_by(_key_of_a_run(admin, blind=True))]
    pairs = list(zip(paragraphs, shown, strict=True))
    every = [is_masked(name, text) for paragraph, text in pairs for name in paragraph["names"]]
    listed = [is_masked(each["name"], text) for paragraph, text in pairs for each in paragraph["mentions"]]
    bench.figure("labelled names that a blind key does not see", 100 * mean(every), "%")
    bench.figure("the same, of those tagged with a ticker in the master", 100 * mean(listed), "%")


def _costs(bench, admin):
    """The other parts' tenant has the same headlines, and is left without a master."""
    agents = {"with": admin.key("linked", "trader"), "without": bench.headlines.key("linked", "trader")}
    count = admin.get("/v1/instruments", limit=1)["total"]
    work = {
        "search": lambda agent: agent.search(bench.texts.query()),
        "store": lambda agent: agent.store(bench.texts.memory()),
    }
    for name, call in work.items():
        calls = {side: partial(call, agent) for side, agent in agents.items()}
        took = interleave(calls, bench.size(400, quick=40))
        bench.figure(f"{name} with {count:,} instruments, median", took["with"].median, "ms")
        ratio = took["with"].median / took["without"].median
        bench.figure(f"{name} with {count:,} instruments / with none", ratio, "x", at_most=1.1)


def _runs(bench, admin):
    settings = {"plain": {}, "blind": {"blind": True}, "ablated": {"hide": {"about": ["AAPL", "JPM"]}}}
    keys = {name: _key_of_a_run(admin, **each) for name, each in settings.items()}
    calls = {name: lambda key=key: key.search(bench.texts.query()) for name, key in keys.items()}
    took = interleave(calls, bench.size(300, quick=40))
    bench.figure("search in a plain run, median", took["plain"].median, "ms")
    for name in ("blind", "ablated"):
        bench.figure(
            f"{name} search / plain search", took[name].median / took["plain"].median, "x", at_most=1.3
        )


def _following_a_rename(bench, admin):
    """The history's row for FB has the later name, Meta. That is hindsight, so it is corrected first."""
    company = admin.get("/v1/instruments/META")["instrument_id"]
    as_it_was = {"symbol": "FB", "names": ["Facebook, Inc."], "known_at": "2013-12-20"}
    admin.post("/v1/instruments", instrument_id=company, **as_it_was, correction=True)
    early = [
        each for each in read_headlines(bench.data) if "Facebook" in each[0] and each[1] < _RENAME_ANNOUNCED
    ]
    if bench.quick:  # Its few headlines are all later.
        _store_all(admin, early)
    found = {memory["text"] for memory in _listed(admin, about="META")}
    bench.figure("headlines that name Facebook before its rename", len(early))
    bench.figure(
        "of those, found by about=META", 100 * mean(text in found for text, _ in early), "%", at_least=95
    )

    then = {"as_of": "2015-12-31"}
    known_then = json.dumps(admin.get("/v1/instruments/FB/dossier", **then))
    leaks = known_then.count('"META"') + len(list(_listed(admin, about="META", **then)))
    bench.figure("signs of the symbol META as of 2015", leaks, at_most=0)


def _adding_one(bench):
    """Searches go on after the write, while the first read of it and the edges in Neo4j are worked out."""
    size, seconds = bench.size(100_000, quick=4_000), bench.size(10, quick=3)
    texts = Texts(bench.texts.headlines, seed="loading")
    with bench.own_service(stand_in=True, neo4j_heap="2g") as service:
        admin = service.new_tenant()
        bench.say(f"loading {size:,} made memories")
        _store_all(admin, texts.dated(size))
        other = admin.key("linked", "bystander")

        def search():
            return timed(partial(other.search, texts.query()))

        def add():
            admin.post("/v1/instruments", instrument_id="apple", symbol="AAPL", names=["Apple Inc."])
            assert admin.search("earnings", about="AAPL")["results"]
            time.sleep(seconds)

        search()
        _, idle = meanwhile(partial(time.sleep, seconds), search, _PAUSE_SECONDS)
        _, during = meanwhile(add, search, _PAUSE_SECONDS)
    bench.figure(f"slowest search among {size:,}, idle", max(idle), "ms")
    bench.figure("the same while an instrument is added", max(during), "ms", at_most=250)


def with_master(bench, service, admin):
    columns = ("--id", "cik", "--symbol", "symbol", "--name", "name", "--known-at", "created_at")
    service.command("instruments", "import", bench.data / _HISTORY, *columns, key=admin.secret)
    return admin


def _add_made_instruments(admin, total):
    chance = random.Random(0)

    def made(number):
        word = "".join(chance.choice("bcdfglmnprstvz") + chance.choice("aeiou") for _ in range(4)).title()
        name = f"{word} {chance.choice(('Holdings', 'Energy', 'Bancorp', 'Systems', 'Therapeutics'))} Inc."
        return {
            "instrument_id": f"made-{number}",
            "symbol": word.upper(),
            "names": [name],
            "known_at": "2007-01-01",
        }

    held = admin.get("/v1/instruments", limit=1)["total"]
    admin.post("/v1/instruments/batch", instruments=[made(number) for number in range(held, total)])


def _store_all(admin, dated):
    batches = [observations(dated[start : start + _BATCH]) for start in range(0, len(dated), _BATCH)]

    def store(client, share):
        for batch in share:
            client.store_all(batch)

    together(partial(store, admin.clone(), batches[n::_BATCHES_AT_ONCE]) for n in range(_BATCHES_AT_ONCE))


def _key_of_a_run(admin, **settings):
    run_id = admin.post("/v1/runs", name="benchmark", clock=_AFTER_ALL_HEADLINES, **settings)["run_id"]
    return admin.key("linked", "trader", run_id=run_id)


def _listed(client, **filters):
    query = filters | {"limit": 1_000}
    while True:
        page = client.get("/v1/memories", **query)
        yield from page["memories"]
        if not page["next_cursor"]:
            return
        query["cursor"] = page["next_cursor"]
