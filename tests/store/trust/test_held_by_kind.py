async def test_the_old_version_is_served_while_its_correction_waits_for_its_kind(desk):
    await desk.admin.call(
        "set_policy", visibility="tenant", review_kinds=["conclusion"], protect_verified=False
    )
    old = (await desk.alpha.store("Copper leads", kind="conclusion", visibility="tenant"))["memory_id"]
    await desk.reviewer.call("verify_memory", memory_id=old)

    new = await desk.alpha.call("correct_memory", memory_id=old, text="Copper lags", reason="Reversed")

    assert await desk.risk.texts() == ["Copper leads"]
    await desk.reviewer.call("verify_memory", memory_id=new["memory_id"])
    assert await desk.risk.texts() == ["Copper lags"]
