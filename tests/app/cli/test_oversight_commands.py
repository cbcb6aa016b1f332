import hashlib
import json
from dataclasses import replace
from itertools import pairwise

from finagent_memory.client import MemoryClient
from tests.command_line import output, reply, run


async def test_the_queue_shows_each_memory_beside_its_rival_and_takes_verdicts(desk):
    fact = {"fact_key": "NVDA/target", "valid_from": "2024-01-01", "visibility": "tenant"}
    await desk.ingester.store("The NVDA target is 120", **fact)
    pending = await desk.alpha.store("The NVDA target is 900", kind="conclusion", **fact)
    doubted = await desk.alpha.store("Rates will fall", visibility="pool")
    await desk.alpha_peer.call("dispute_memory", memory_id=doubted["memory_id"], reason="The minutes differ")
    skipped = await desk.alpha.store("Oil is cheap", review=True)

    shown = await output(desk.reviewer, "review", input="r\nNo source\nv\ns\n")

    first, second, _ = shown.split("\n--- ")
    assert "target is 900" in first
    assert "target is 120" in first
    assert "alpha/alpha_peer: The minutes differ" in second
    statuses = [
        (await reply(desk.reviewer, f"get {memory['memory_id']}"))["status"]
        for memory in (pending, doubted, skipped)
    ]
    assert statuses == ["rejected", "verified", "pending"]
    assert shown.endswith("Left to review: 1.")


async def test_a_refused_verdict_does_not_end_the_queue(desk):
    await desk.admin.store("My own view", review=True)
    await desk.alpha.store("Revenue was 42", review=True)

    result = await run(desk.admin, "review", input="v\ns\nc\nRevenue was 24\nDigits swapped\n")

    assert "Refused" in result.stderr
    assert await desk.alpha.texts() == ["Revenue was 24"]


async def test_a_case_that_changes_at_the_prompt_is_shown_again(desk, monkeypatch):
    doubted = await desk.alpha.store("Rates will fall", visibility="pool")
    await desk.alpha_peer.call("dispute_memory", memory_id=doubted["memory_id"], reason="Unlikely")

    def answers():
        with MemoryClient(desk.server.url, desk.alpha_peer.secret) as peer:
            peer.dispute(doubted["memory_id"], reason="The minutes differ")
        yield from "vv"

    answer = answers()
    monkeypatch.setattr("click.prompt", lambda *_, **__: next(answer))
    before, after = (await output(desk.reviewer, "review")).split("as it stands now")

    assert "The minutes differ" in after
    assert "The minutes differ" not in before
    assert await desk.alpha.texts(status=["verified"]) == ["Rates will fall"]


async def test_memories_whose_period_is_over_have_a_queue_of_their_own(desk):
    await desk.alpha.store("February was weak", valid_from="2020-02-01", valid_to="2020-03-01", review=True)

    assert "February" not in await output(desk.reviewer, "review list")
    assert "February" in await output(desk.reviewer, "review list --expired")


async def test_verdicts_can_be_scripted_by_people_alone(desk):
    await run(desk.admin, "policies set pool --pool alpha --review note")
    good, bad = [await output(desk.alpha, f"store {text} --visibility pool") for text in ("Good", "Bad")]
    assert "pool alpha" in await output(desk.reviewer, "policies")
    assert good in await output(desk.reviewer, "review list --pool alpha")

    await run(desk.alpha_peer, f"review verify {good}", exit_code=1)
    await run(desk.reviewer, f"review verify {good}")
    await run(desk.reviewer, f"review reject {bad} --reason Wrong")

    assert await desk.alpha.texts() == ["Good"]
    assert await reply(desk.reviewer, "review list") == {"memories": []}


async def test_a_key_reads_a_granted_pool_until_either_is_revoked(desk):
    await desk.alpha.store("Alpha's plan", visibility="pool")
    newcomer = replace(desk.risk, secret=await output(desk.admin, "keys create --pool cost --agent fees"))
    grant = await output(desk.admin, "grants create --pool alpha --reader cost")
    assert grant in await output(desk.admin, "grants")
    assert "Alpha's plan" in await output(newcomer, "list")

    await run(desk.admin, f"grants revoke {grant}")
    assert await output(newcomer, "list") == ""
    (row,) = [row for row in (await output(desk.admin, "keys list")).splitlines() if "cost/fees" in row]
    await run(desk.admin, f"keys revoke {row.split()[0]}")
    await run(newcomer, "list", exit_code=1)


async def test_a_new_tenant_starts_empty_with_its_own_admin(desk):
    name = f"{desk.tenant_id}-b"
    admin = replace(desk.admin, secret=await output(desk.server.root, f"tenants create {name}"))

    assert name in await output(desk.server.root, "tenants")
    assert len((await reply(admin, "keys"))["keys"]) == 1


async def test_a_run_is_driven_from_the_shell(desk):
    run_id = await output(desk.admin, "runs create trial --clock 2008-01-02")
    secret = await output(desk.admin, f"keys create --pool alpha --agent alpha --run {run_id}")
    agent = replace(desk.alpha, secret=secret)
    await run(desk.admin, f"runs advance {run_id} 2008-03-03")
    await run(agent, "store 'A lesson' --kind lesson")
    await run(agent, "search lesson")
    fork = await output(desk.admin, f"runs fork {run_id} early --clock 2008-02-01")

    assert "A lesson" in await output(desk.admin, f"list --run {run_id}")
    assert await output(desk.admin, f"list --run {fork}") == ""
    assert "2008-03-03" in await output(desk.admin, f"runs get {run_id}")
    assert "A lesson" in await output(desk.admin, f"receipts --run {run_id} --agent alpha --on 2008-03-03")
    assert await output(desk.admin, f"receipts --run {run_id} --agent alpha --on 2008-03-04") == ""
    assert "A lesson" in await output(desk.admin, f"runs promote {run_id} --kind lesson")
    await run(desk.admin, f"runs delete {fork}", input="n\n", exit_code=1)
    await run(desk.admin, f"runs delete {run_id} --yes")
    assert [row.split()[0] for row in (await output(desk.admin, "runs")).splitlines()] == ["ID", fork]


async def test_audit_verify_fails_on_a_head_that_the_chain_does_not_pass_through(desk):
    head = (await output(desk.reviewer, "audit verify")).split()[-1]
    memory = await desk.alpha.store("Later")
    seq = head.partition(":")[0]

    assert memory["memory_id"] in await output(desk.reviewer, "audit -n 1")
    await run(desk.reviewer, f"audit verify --head {head}")
    assert "ALTERED" in await output(desk.reviewer, f"audit verify --head {seq}:{'0' * 64}", exit_code=1)
    assert not (await reply(desk.reviewer, f"audit verify --head {seq}:{'0' * 64}", exit_code=1))["ok"]
    await run(desk.reviewer, "audit verify --head ''", exit_code=2)


async def test_an_exported_ledger_can_be_checked_without_the_server(desk, tmp_path):
    path = tmp_path / "ledger.jsonl"
    await run(desk.reviewer, f"audit export -o {path}")
    await run(desk.alpha, f"audit export -o {path}", exit_code=1)

    events = [json.loads(line) for line in path.read_text().splitlines()]
    assert len(events) > 5
    assert list(tmp_path.iterdir()) == [path]
    for previous, event in pairwise(events):
        assert event["hash"] == hashlib.sha256((previous["hash"] + event["header"]).encode()).hexdigest()
