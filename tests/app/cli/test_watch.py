import json

from tests.command_line import run


async def test_watch_prints_events_and_says_where_to_go_on(desk):
    await desk.alpha.store("Buy \x1b[2J\nNVDA", kind="decision", symbols="NVDA")
    await desk.alpha.store("A note")
    await desk.alpha.store("Sell NVDA", kind="decision", symbols="NVDA")

    first = await run(desk.alpha, "watch --after-seq 0 --kind decision --symbols NVDA,AMD -n 1")
    rest = await run(desk.alpha, f"watch --after {first.stderr.split()[-1]} --json -n 2")

    (line,) = first.stdout.splitlines()
    assert all(part in line for part in ("memory.stored", "alpha/alpha", "Buy", "NVDA"))
    assert "\x1b" not in line
    assert [json.loads(line)["memory"]["text"] for line in rest.stdout.splitlines()] == [
        "A note",
        "Sell NVDA",
    ]


async def test_watch_explains_a_bad_start_in_one_line(desk):
    refused = await run(desk.alpha, "watch --after nonsense", exit_code=1)

    assert refused.stderr == "Error: after, or Last-Event-ID, must be the id of a streamed event.\n"
