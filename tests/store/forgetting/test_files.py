from finagent_memory.store.forgetting import writer
from finagent_memory.store.graph import append
from tests.desk import Refused


async def test_a_file_reads_whole_or_not_at_all_while_it_is_forgotten(desk, monkeypatch, graph):
    monkeypatch.setattr(append, "_PIECE_CHARS", 5_000)  # So the bodies are also written in pieces.
    monkeypatch.setattr(append, "_STATEMENT_CHARS", 5_000)
    monkeypatch.setattr(writer, "_EVENTS_PER_COMMIT", 1)
    for fill in (b"a", b"b"):
        await desk.alpha.call("put_file", path="a.bin", body=fill * 13_000)
    commit, seen = writer.ForgetWriter._commit, []

    async def then_read(*arguments, **options):
        result = await commit(*arguments, **options)
        try:
            seen.append((await desk.alpha.call("get_file", path="a.bin"))["body"])
        except Refused as refusal:
            seen.append(refusal.status)
        return result

    monkeypatch.setattr(writer.ForgetWriter, "_commit", then_read)
    await desk.admin.call("forget_file", path="a.bin", pool_id="alpha", agent_id="alpha")

    assert seen == [b"b" * 13_000, 404, 404, 404]
    kept = "MATCH (e:LedgerEvent {ledger: $ledger}) RETURN count(e), count(e.content)"
    assert await graph(kept, ledger=f"{desk.tenant_id}/entries") == [[4, 0]]
