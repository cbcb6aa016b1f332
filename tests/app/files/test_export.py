import csv
import io
import json

import pytest

from finagent_memory.client.importing.mapping import FIELDS

FORMULA = '=HYPERLINK("http://example.invalid")'


async def stated(actor):
    """What was stated of each memory, with the memories that it cites named by their text."""
    memories = (await actor.call("list_memories", order="oldest", validity=["current", "superseded"]))[
        "memories"
    ]
    texts = {memory["memory_id"]: memory["text"] for memory in memories}
    return [
        {name: memory.get(name) for name in FIELDS}
        | {"derived_from": [texts[one] for one in memory["derived_from"]]}
        for memory in memories
    ]


@pytest.mark.parametrize("name", ["all.jsonl", "all.csv"])
async def test_an_export_imports_again_as_the_same_memories(desk, shell, name):
    fact = {"fact_key": "AAPL/target", "visibility": "tenant"}
    await desk.ingester.store("Target 180", known_at="2024-01-05", valid_from="2024-01-01", **fact)
    cited = await desk.ingester.store("Target 200", known_at="2024-02-05", valid_from="2024-02-01", **fact)
    await desk.alpha.store(FORMULA, summary="'-5%", payload="12", symbols=["A,B", "C"], confidence=0.1)
    await desk.alpha.store(" Café\xa0\r\nline\u2028two ", payload={"A b": [1.0, None, 2**62]}, source="@desk")
    await desk.alpha.store("Buy", kind="decision", derived_from=[cited["memory_id"]], payload=-1)
    other = await desk.server.desk()

    await shell.run(desk.admin, "export", "-o", name, "--validity", "current", "--validity", "superseded")

    assert await shell.imports_file(other.admin, name) == {"stored": 5}
    assert await stated(other.admin) == await stated(desk.admin)
    assert await shell.imports_file(desk.admin, name) == {"already_stored": 5}


async def test_an_export_follows_its_filters_and_its_time_and_guards_formulas(desk, shell):
    for text, day, symbol in ((FORMULA, "02", "JPM"), ("Later", "09", "JPM"), ("Other", "02", "GS")):
        await desk.admin.store(text, known_at=f"2008-01-{day}", symbols=[symbol])

    result = await shell.run(
        desk.admin, "export", "--format", "csv", "--as-of", "2008-01-05", "--symbols", "JPM"
    )

    assert [row["text"] for row in csv.DictReader(io.StringIO(result.stdout))] == [f"'{FORMULA}"]


async def test_every_listing_exports_and_a_withdrawn_memory_does_not_come_back(desk, shell):
    await desk.admin.store("CPI 3.1", fact_key="CPI", valid_from="2024-01-01")
    await desk.admin.store("CPI 3.2", fact_key="CPI", valid_from="2024-02-01")
    wrong = await desk.admin.store("Acme is insolvent")
    await desk.admin.search("Acme")
    await desk.admin.call("retract_memory", memory_id=wrong["memory_id"], reason="A hoax")

    async def exported(field, *arguments):
        result = await shell.run(desk.admin, "export", *arguments)
        assert result.exit_code == 0, result.stderr
        return [json.loads(line)[field] for line in result.stdout.splitlines()]

    assert await exported("text", "facts", "--fact-key", "CPI") == ["CPI 3.1", "CPI 3.2"]
    assert await exported("cause", "tombstones", "--memory-id", wrong["memory_id"]) == ["retracted"]
    assert await exported("subject", "ledger", "--subject", wrong["memory_id"]) == [wrong["memory_id"]] * 2
    assert await exported("operation", "receipts", "--agent", "admin") == ["search_memories"]

    await shell.run(desk.admin, "export", "-o", "all.jsonl", "--status", "active", "--status", "retracted")
    other = await desk.server.desk()
    assert await shell.imports_file(other.admin, "all.jsonl", "--skip-bad") == {"stored": 1, "bad": 1}


async def test_a_refused_export_leaves_the_earlier_file(desk, shell):
    (shell.folder / "ledger.csv").write_text("yesterday's")

    forbidden = await shell.run(desk.alpha, "export", "ledger", "-o", "ledger.csv")
    misapplied = await shell.run(desk.admin, "export", "ledger", "-o", "ledger.csv", "--symbols", "JPM")

    assert "reviewer" in forbidden.stderr
    assert "--symbols does not apply to ledger" in misapplied.stderr
    assert [path.read_text() for path in shell.folder.iterdir()] == ["yesterday's"]
