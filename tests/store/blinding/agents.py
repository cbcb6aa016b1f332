"""Keys of blind runs."""

CLOCK = "2008-09-15T12:00:00Z"


async def blind_agent(desk, **run):
    run = await desk.admin.call(
        "create_run", **{"name": "Zorblax in 2008", "clock": CLOCK, "blind": True} | run
    )
    agent = await desk.key("alpha", "alpha", run_id=run["run_id"])
    agent.run_id = run["run_id"]
    return agent
