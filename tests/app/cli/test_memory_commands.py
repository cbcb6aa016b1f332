from finagent_memory.client import MemoryClient
from tests.command_line import output, reply, run


async def test_a_search_as_of_a_date_shows_only_what_was_known(desk):
    await run(desk.ingester, "store 'The bank collapses' --known-at 2023-03-10 --visibility tenant")

    before = await run(desk.alpha, "search 'bank collapse' --as-of 2023-03-10")

    assert (before.stdout, before.stderr) == ("", "No memories match.\n")
    assert "The bank collapses" in await output(
        desk.alpha, "search 'bank collapse' --as-of 2023-03-11 --explain"
    )
    assert "The bank collapses" in await output(desk.alpha, "context bank --max-tokens 500")
    assert "as_of" in (await run(desk.alpha, "list --as-of ''", exit_code=1)).stderr


async def test_what_store_is_given_comes_back_and_filters(desk):
    line = """store - --symbols 'NVDA, AMD' --kind lesson --payload '{"pe": 20}' --fact-key chips"""
    memory_id = await output(desk.alpha, line, input="\ufeffTwo\nlines\n")
    await run(desk.alpha, "store Other")

    memory = await reply(desk.alpha, f"get {memory_id}")
    listed = await output(desk.alpha, """list --symbols AMD --kind lesson --payload '{"pe": {"$lt": 30}}'""")

    assert (memory["text"], memory["symbols"], memory["payload"]) == (
        "Two\nlines",
        ["NVDA", "AMD"],
        {"pe": 20},
    )
    assert [row.split()[0] for row in listed.splitlines()] == ["ID", memory_id]
    assert memory_id in await output(desk.alpha, "facts chips")
    assert "1 of 2" in (await run(desk.alpha, "list -n 1")).stderr


async def test_stored_text_cannot_act_on_the_terminal(desk):
    text = "Alert \x1b[2J\x1b]0;title\x07 \x9b31m \u202eevil\r [bold]markup[/bold]"
    memory_id = (await desk.alpha.store(text))["memory_id"]
    await desk.alpha.call("dispute_memory", memory_id=memory_id, reason=text)

    for line in (
        "list",
        "search Alert",
        "context Alert",
        f"get {memory_id}",
        f"history {memory_id}",
        "list --json",
    ):
        shown = await output(desk.alpha, line)
        assert "[bold]markup[/bold]" in shown
        assert not set("\x1b\x07\x9b\u202e\r") & set(shown)
    assert (await reply(desk.alpha, f"get {memory_id}"))["text"] == text


async def test_a_retraction_reaches_the_copy_and_holds_until_it_is_lifted(desk):
    original = await output(desk.alpha, "store 'Margins are 90%'")
    copy = await output(desk.alpha, f"share {original}")
    assert copy in await output(desk.alpha_peer, "list")

    assert "retracted" in await output(desk.alpha, f"retract {original} --reason Misread")

    assert await output(desk.alpha_peer, "list") == ""
    await run(desk.alpha, "store 'Margins are 90%'", exit_code=1)
    assert original in await output(desk.alpha, "tombstones")
    for stone in (await reply(desk.alpha, "tombstones"))["tombstones"]:
        await run(desk.alpha, f"tombstones lift {stone['tombstone_id']}")
    await run(desk.alpha, "store 'Margins are 90%'")


async def test_expire_takes_an_id_or_filters_but_never_neither(desk):
    first, _, _ = [await output(desk.alpha, f"store {name} --symbols {name}") for name in ("A", "B", "C")]

    await run(desk.alpha, "expire", exit_code=2)
    await run(desk.alpha, f"expire {first} --symbols B", exit_code=2)
    await run(desk.alpha, f"expire {first}")
    assert await output(desk.alpha, "expire --symbols B") == "Expired: 1."

    assert await desk.alpha.texts() == ["C"]


async def test_forget_erases_nothing_until_it_is_confirmed(desk):
    secret = await output(desk.alpha, "store 'A client name' --symbols X")
    await run(desk.alpha, "store Another --symbols Y")

    assert "would be erased" in await output(desk.admin, f"forget {secret} --dry-run --yes")
    await run(desk.admin, f"forget {secret}", input="n\n", exit_code=1)
    await run(desk.admin, f"forget {secret}", input="", exit_code=1)
    assert await desk.alpha.texts() == ["Another", "A client name"]

    await run(desk.admin, f"forget {secret}", input="y\n")
    assert await desk.alpha.texts() == ["Another"]
    await run(desk.admin, "forget --symbols Y --yes")
    assert await desk.alpha.texts() == []


async def test_forget_names_earlier_versions_and_erases_only_what_it_asked_about(desk, monkeypatch):
    wrong = await output(desk.alpha, "store 'Account 7 holds 10'")
    right = await output(desk.alpha, f"correct {wrong} 'Account 7 holds 20' --reason Typo")
    assert "an earlier version" in await output(desk.admin, f"forget {right} --dry-run")
    with MemoryClient(desk.server.url, desk.alpha.secret) as alpha:
        monkeypatch.setattr("click.confirm", lambda *_, **__: alpha.share(right))
        assert "Nothing was erased" in (await run(desk.admin, f"forget {right}", exit_code=1)).stderr

    forget = f"forget {right} --earlier-versions"
    preview_id = (await run(desk.admin, f"{forget} --dry-run")).stderr.split()[-1]
    assert len((await reply(desk.admin, f"{forget} --yes --preview-id {preview_id}"))["forgotten"]) == 3
    assert await desk.alpha.texts(status=["corrected", "active"]) == []


async def test_store_says_when_a_memory_restates_a_withdrawn_one(desk):
    wrong = await output(desk.alpha, "store 'Acme has filed for bankruptcy protection in Delaware'")
    await run(desk.alpha, f"retract {wrong} --reason Hoax")

    again = await run(desk.alpha, "store 'Acme filed for bankruptcy protection in Delaware'")

    assert "restates" in again.stderr
    assert wrong in again.stderr
