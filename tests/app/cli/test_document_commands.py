import json
from contextlib import chdir

import pytest

from tests.command_line import output, reply, run

FILLER = "The board met in the spring and discussed the usual matters of the business. " * 8
REPORT = f"Acme makes solder.\n\fOur smelter is in Perth. {FILLER}Tin shipments grew by 5% in the year.\n"
FILING = (
    "<SEC-DOCUMENT>0001.txt\n<SEC-HEADER>\n<ACCEPTANCE-DATETIME>20240201160000\n</SEC-HEADER>\n"
    "<DOCUMENT>\n<TYPE>8-K\n<TEXT>\nAcme has named a new auditor.\n</TEXT>\n</DOCUMENT>\n</SEC-DOCUMENT>"
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "report.TXT").write_text(REPORT)
    with chdir(tmp_path):
        yield tmp_path


async def imported(actor, line, **options):
    summary = await reply(actor, f"import {line}", **options)
    return {document["file"]: document for document in summary["documents"]}


async def test_a_document_goes_in_once_and_a_search_cites_its_page(desk, folder):
    line = "import report.TXT --title 'Acme 10-K' --known-at 'Feb 1, 2024' --symbols value:ACME"
    line += " --visibility tenant"

    assert "would be stored" in await output(desk.ingester, f"{line} --dry-run")
    first, again = [await output(desk.ingester, line) for _ in range(2)]
    (document,) = (await reply(desk.alpha, "documents list acme"))["documents"]
    only = f"--document-id {document['document_id']}"
    hit = (await output(desk.alpha, f"search 'tin shipments' --relevant-only {only}")).splitlines()[1]

    for told in (
        f": stored as {document['document_id']}",
        "2 pages, 2 passages",
        "2024-02-01",
        "--format csv",
    ):
        assert told in first
    assert "0 stored, 1 already stored" in again
    assert document["symbols"] == ["ACME"]
    assert "[Acme 10-K, p. 2] ..." in hit
    assert "Tin shipments grew" in hit
    assert "Acme 10-K, p. 2" in await output(desk.alpha, f"get {hit.split()[1]}")
    assert await output(desk.alpha, "documents --as-of 2024-02-01") == ""


async def test_a_bad_file_stops_no_other_and_each_says_why_it_is_known(desk, folder):
    (folder / "broken.pdf").write_bytes(b"")
    (folder / "filing.txt").write_text(FILING)

    result = await run(desk.admin, "import .", exit_code=1)

    assert result.stderr.count("\n") == 1, result.stderr
    assert result.stderr.startswith("broken.pdf: ")
    assert "2024-02-01 21:00:00Z, from its EDGAR header" in result.stdout
    assert "A backtest of an earlier day will not see" in result.stdout
    assert "3 documents: 2 stored, 1 failed." in result.stdout
    assert "--title is for one document" in (await run(desk.admin, "import . --title T", exit_code=1)).stderr


async def test_a_manifest_dates_and_amends_however_it_is_given(desk, folder):
    (folder / "fix.md").write_text("Tin shipments grew by 4%.")
    rows = "file,title,filed,amends\nfix.md,Acme 10-K/A,2024-03-01,report.txt\n"
    rows += "report.txt,Acme 10-K,2024-02-01,\n"
    (folder / "list.csv").write_text(f"{rows}lost.pdf,Lost,2024-02-01,")

    assert "Line 4" in (await run(desk.admin, "import --manifest list.csv", exit_code=1)).stderr
    (folder / "list.csv").write_text(rows)
    assert len(await imported(desk.admin, "list.csv --dry-run")) == 2
    assert await output(desk.admin, "documents") == ""
    stored = await imported(desk.admin, "--manifest list.csv")

    assert stored["fix.md"]["amends"] == stored["report.TXT"]["document_id"]
    assert (stored["fix.md"]["dated_by"], stored["fix.md"]["known_at"][:10]) == ("manifest", "2024-03-01")
    for line, count in (("list.csv", 2), (".", 2), ("report.TXT --manifest list.csv", 1)):
        assert [one["duplicate"] for one in (await imported(desk.admin, line)).values()] == [True] * count


async def test_tables_and_documents_do_not_share_a_command_or_its_options(desk, folder):
    (folder / "news.txt").write_text("date,headline\n2024-01-02,Tin rallies")

    assert "--format text" in (await run(desk.admin, "import news.txt")).stderr
    assert "news.txt is a table" in (await run(desk.admin, "import report.TXT news.txt", exit_code=1)).stderr
    assert "--title does not" in (await run(desk.admin, "import news.txt --title T", exit_code=2)).stderr
    assert (
        "--fact-key does not" in (await run(desk.admin, "import report.TXT --fact-key k", exit_code=2)).stderr
    )
    assert list(await imported(desk.admin, "news.txt --format text")) == ["news.txt"]


async def test_a_document_is_read_judged_and_erased_as_one(desk, folder):
    name = (await imported(desk.alpha, "--review report.TXT"))["report.TXT"]["document_id"]

    assert "pending" in await output(desk.alpha, f"documents show {name}")
    assert "now verified" in await output(desk.admin, f"documents verify {name}")
    assert "visibility pool" in await output(desk.alpha, f"documents share {name}")
    assert (
        await output(desk.alpha, f"documents read {name} --page 1") == "[report, p. 1]\n\nAcme makes solder."
    )
    assert "now retracted" in await output(desk.admin, f"documents retract {name} --reason Forged")
    await run(desk.admin, f"documents forget {name}", input="n\n", exit_code=1)
    await run(desk.admin, f"documents show {name}")
    await run(desk.admin, f"documents forget {name}", input="y\n")
    await run(desk.admin, f"documents show {name}", exit_code=1)

    other = (await imported(desk.ingester, "report.TXT --visibility pool --format markdown"))["report.TXT"]
    assert "now rejected" in await output(desk.admin, f"documents reject {other['document_id']} --reason Old")


@pytest.mark.parametrize("name", ["all.jsonl", "all.csv"])
async def test_an_exported_passage_keeps_its_citation_and_is_not_stored_beside_its_document(
    desk, folder, name
):
    (folder / "master.csv").write_text("symbol,name\nACME,Acme")
    await run(desk.admin, "instruments import master.csv")
    await run(desk.admin, "import report.TXT --title 'Acme 10-K' --symbols ACME")
    passage = (await reply(desk.admin, "search solder"))["results"][0]["memory"]
    await run(desk.admin, f"store 'Buy ACME' --kind decision --derived-from {passage['memory_id']}")
    await run(desk.admin, f"export -o {name}")
    other = await desk.server.desk()

    here, there = [await reply(admin, f"import {name}") for admin in (desk.admin, other.admin)]
    (decision,) = (await reply(other.admin, "list --kind decision"))["memories"]
    cited = json.loads(await output(other.admin, f"get {decision['derived_from'][0]} --json"))

    assert passage["instruments"]
    assert (here["stored"], here["already_stored"], there["stored"]) == (0, 3, 3)
    assert (cited["text"], cited["document"], decision["payload"]) == (passage["text"], None, None)
    assert cited["payload"]["document"].items() >= {"title": "Acme 10-K", "page": 1}.items()
