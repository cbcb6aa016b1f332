"""A small security master with a rename, a reused ticker and two share classes."""


def version(instrument_id, symbol, name, known_at=None, **more):
    dated = {"known_at": known_at} if known_at else {}
    return {"instrument_id": instrument_id, "symbol": symbol, "names": [name], **dated, **more}


MASTER = [
    version("meta", "FB", "Facebook, Inc.", "2012-05-18", cik=1326801, sector="media"),
    version("meta", "META", "Meta Platforms, Inc.", "2022-05-31", valid_from="2022-06-09"),
    version("sprint", "S", "Sprint Corp", "2007-01-01"),
    version("sprint", "S", "Sprint Corp", "2020-04-01", valid_to="2020-04-01"),
    version("sentinel", "S", "SentinelOne Inc", "2021-06-30", valid_from="2021-06-30"),
    version("alphabet/a", "GOOGL", "Alphabet Inc.", "2010-01-01", cik="1652044"),
    version("alphabet/c", "GOOG", "Alphabet Inc.", "2010-01-01", cik="CIK0001652044"),
    version("nvidia", "NVDA", "Nvidia Corp", "2007-01-01", cik=1045810, isin="US67066G1040"),
    version("airline", "AAL", "American Airlines Group", "2007-01-01"),
    version("cards", "AXP", "American Express Co", "2016-01-01"),
]


async def load(desk, versions=MASTER):
    return await desk.ingester.call("create_instruments", instruments=versions)


async def publish(desk, text, known_at=None, **fields):
    return await desk.ingester.store(text, visibility="tenant", known_at=known_at, **fields)


def links(memory):
    return {link["instrument_id"]: link["symbol"] for link in memory["instruments"]}


async def links_of(actor, memory, **basis):
    return links(await actor.call("get_memory", memory_id=memory["memory_id"], **basis))
