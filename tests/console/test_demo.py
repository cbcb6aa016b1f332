"""The research pages on the demo's data: how a new user reaches them, and what they do when a call fails."""

import pytest
from playwright.async_api import expect

from tests.command_line import invoke
from tests.desk import Actor

# The links to follow from the first page, what is then shown, and the call that it rests on.
TRAILS = [
    (["Documents"], "1 document", "documents?*"),
    (["Documents", "annual report"], "designs and makes power chips", "documents/*/passages?*"),
    (["Instruments"], "3 instruments", "instruments?*"),
    (["Instruments", "Ternway"], "Renamed 2024-03-14", "instruments/*/dossier"),
    (["Review", "$2.50 per share"], "Misplaced decimal", "memories/*/related?*"),
    (["Runs", "Compare its 2 runs"], "20 pairs over 20 steps", "comparison?*"),
    (["Runs", "With the lesson", "Attribution"], "Halve the position", "attribution?*"),
]


@pytest.fixture(scope="module")
async def admin(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    env = {"MEMORY_URL": server.url, "MEMORY_API_KEY": server.admin_key, "MEMORY_DATA_DIR": str(folder)}
    assert (await invoke("demo", env=env)).exit_code == 0
    return Actor(server, (folder / "demo.key").read_text().strip())


async def test_each_scene_is_reached_by_keyboard_and_outlasts_a_failed_call_and_an_ended_key(admin, visitor):
    async def new_key():
        key = await admin.call("create_key", pool_id="oversight", agent_id="reviewer", role="reviewer")
        return key["key_id"], key["secret"]

    key_id, secret = await new_key()
    await visitor.page.set_viewport_size({"width": 400, "height": 800})
    await visitor.sign_in(Actor(admin.server, secret))

    for (section, *links), shown, call in TRAILS:
        await visitor.follow(visitor.pages.filter(has_text=section))
        for name in links:
            await visitor.follow(visitor.main.get_by_role("link", name=name).first)
        await expect(visitor.main).to_contain_text(shown)

        await visitor.page.route(f"**/v1/{call}", lambda route: route.abort())
        await visitor.page.reload()
        await expect(visitor.main.get_by_role("alert")).to_contain_text("did not answer")
        await visitor.settle()
        await visitor.page.unroute(f"**/v1/{call}")

        await admin.call("revoke_key", key_id=key_id)
        await visitor.page.evaluate("document.querySelector('.problem button')?.click()")
        key_id, secret = await new_key()
        await visitor.offer(secret)
        await expect(visitor.main).to_contain_text(shown)
