import json

from tests.command_line import output, reply, run

MASTER = """symbol,cik,name,created_at
META,1326801,Meta Platforms,2022-06-08
FB,1326801,Facebook,2013-12-20
GOOG,1652044,Alphabet Inc. (Class C),2007-03-05
GOOGL,1652044,Alphabet Inc. (Class A),2014-04-03
"""


async def test_a_master_is_loaded_once_and_read_as_it_was_known(desk, tmp_path):
    (file := tmp_path / "master.csv").write_text(MASTER + "BAD,x,Bad,2020-01-01")
    line = f"instruments import {file} --id cik --symbol symbol --name name --known-at created_at"

    assert "Line 6" in (await run(desk.ingester, line, exit_code=1)).stderr
    file.write_text(MASTER)
    await run(desk.ingester, f"{line} --dry-run")
    counts = [(await reply(desk.ingester, line))["stored"] for _ in range(2)]
    then, now = [await output(desk.alpha, f"instruments {basis}") for basis in ("--as-of 2015-01-01", "")]

    assert counts == [4, 0]
    assert {row.split()[1] for row in then.splitlines()[1:]} == {"FB", "GOOG", "GOOGL"}
    assert {row.split()[1] for row in now.splitlines()[1:]} == {"META", "GOOG", "GOOGL"}
    assert "Facebook" in await output(desk.alpha, "instruments show meta")
    assert (await reply(desk.alpha, "instruments show GOOG"))["share_classes"] == ["0001652044:GOOGL"]


async def test_a_file_without_dates_warns_and_adds_nothing_the_second_time(desk, tmp_path):
    (file := tmp_path / "master.csv").write_text("ticker,company,cik\nFOX,Fox,1754301\nFOXA,Fox,1754301")

    first, again = [await output(desk.admin, f"instruments import {file}") for _ in range(2)]

    assert "hindsight" in first
    assert again.endswith("2 rows of 2 instruments: 0 stored, 2 unchanged.")


async def test_a_name_means_the_common_stock_among_the_secs_other_tickers(desk, tmp_path):
    for tickers in (["CMCSA", "CCZ"], ["CMCSA", "CCZ", "CMCSA-PA"]):
        rows = [{"cik_str": 1166691, "ticker": each, "title": "COMCAST CORP"} for each in tickers]
        (file := tmp_path / "company_tickers.json").write_text(json.dumps(dict(enumerate(rows))))
        await run(desk.admin, f"instruments import {file}")

        assert (await reply(desk.alpha, "instruments show Comcast"))["symbol"] == "CMCSA"


async def test_memories_are_found_by_company_and_a_link_is_mended(desk, tmp_path):
    (file := tmp_path / "master.csv").write_text(MASTER)
    await run(desk.admin, f"instruments import {file}")
    news = await output(
        desk.ingester, "store 'Facebook buys WhatsApp' --known-at 2014-02-19 --visibility tenant"
    )

    assert news in await output(desk.alpha, "list --about 'Meta Platforms'")
    assert "META (0001326801): Facebook" in await output(desk.alpha, f"get {news}")
    assert news in await output(desk.alpha, "instruments dossier FB --as-of 2015-01-01")
    assert "WhatsApp" in await output(desk.alpha, "instruments dossier META --max-tokens 300")
    assert "about no instrument" in await output(desk.admin, f"instruments unlink {news} META --reason Wrong")
    assert "about GOOG" in await output(desk.admin, f"instruments link {news} GOOG --reason Rival")
    assert await output(desk.alpha, "list --about META") == ""
