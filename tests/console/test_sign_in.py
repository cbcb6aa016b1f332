import asyncio
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from playwright.async_api import expect

from tests.command_line import run
from tests.console.command import as_actor, follow_link, waiting_command


async def expiring_keys(desk):
    return [key for key in (await desk.admin.call("list_keys"))["keys"] if key["expires_at"]]


async def test_a_key_signs_in_and_a_wrong_one_says_so(desk, visitor):
    await visitor.open("access")
    await visitor.offer("ключ")
    await expect(visitor.page.get_by_role("alert")).to_contain_text("That is not an API key")
    await visitor.offer("not-a-key")
    refusal = await desk.server.client("not-a-key").get("/v1/me")
    await expect(visitor.page.get_by_role("alert")).to_have_text(refusal.json()["detail"])

    await visitor.offer(f" {desk.admin.secret} ")
    await expect(visitor.card("Keys")).to_be_visible()
    await visitor.page.reload()
    await expect(visitor.card("Keys")).to_be_visible()

    await visitor.button("Sign out").click()
    await visitor.page.reload()
    await expect(visitor.page.get_by_label("API key")).to_be_visible()
    assert (await desk.admin.call("who_am_i"))["role"] == "admin"


async def test_a_new_tab_is_signed_in_and_out_with_the_first(desk, visitor):
    await visitor.sign_in(desk.alpha)
    tab = await visitor.page.context.new_page()
    await tab.goto(visitor.url)

    await tab.get_by_role("button", name="Sign out").click()

    await expect(visitor.page.get_by_label("API key")).to_be_visible()


async def test_a_new_tab_is_signed_in_by_one_that_is_slow_to_answer(desk, visitor):
    await visitor.sign_in(desk.alpha)
    await visitor.page.evaluate(
        """() => {
            const post = BroadcastChannel.prototype.postMessage;
            const gate = new Promise((resolve) => (window.answer = resolve));
            BroadcastChannel.prototype.postMessage = function (message) {
                gate.then(() => post.call(this, message));
            };
        }"""
    )
    tab = await visitor.page.context.new_page()
    await tab.goto(visitor.url)
    await expect(tab.get_by_label("API key")).to_be_visible()

    await visitor.page.evaluate("answer()")

    await expect(tab.get_by_role("button", name="Sign out")).to_be_visible()


async def test_a_revoked_key_is_signed_out_with_the_reason(desk, visitor):
    await visitor.sign_in(desk.reviewer)

    await desk.admin.call("revoke_key", key_id=desk.reviewer.key_id)

    await expect(visitor.page.get_by_label("API key")).to_be_visible()
    refusal = await desk.reviewer.http.get("/v1/me")
    await expect(visitor.page.get_by_role("alert")).to_have_text(refusal.json()["detail"])


async def test_the_command_passes_a_short_lived_key_once_and_in_no_url(desk, visitor):
    urls, keys = [], set()
    visitor.page.on("request", lambda request: urls.append(request.url))
    visitor.page.on("request", lambda request: keys.add(request.headers.get("authorization")))
    visitor.page.on("framenavigated", lambda frame: urls.append(frame.url))

    async with waiting_command(as_actor(desk.admin)) as (command, link):
        await visitor.page.goto(link, wait_until="commit")
        await expect(visitor.main).to_contain_text("No memories yet")
        assert await command.wait() == 0

    (secret,) = [header.removeprefix("Bearer ") for header in keys if header]
    assert secret != desk.admin.secret
    assert not [url for url in (link, *urls) if secret in url or desk.admin.secret in url]
    (key,) = await expiring_keys(desk)
    assert datetime.fromisoformat(key["expires_at"]) < datetime.now(UTC) + timedelta(hours=12)

    async with visitor.page.expect_response("**/v1/api-keys/*"):
        await visitor.button("Sign out").click()
    await expect(visitor.page.get_by_label("API key")).to_be_visible()
    assert (await expiring_keys(desk))[0]["revoked_at"]

    await visitor.page.goto(link)
    await expect(visitor.main).to_contain_text("This link did not sign you in")


async def test_the_command_answers_only_its_ticket_from_the_console(desk):
    async with (
        waiting_command(as_actor(desk.reviewer)) as (command, link),
        httpx.AsyncClient(trust_env=False) as http,
    ):
        given = dict(parse_qsl(urlsplit(link).fragment))

        async def redeem(ticket, origin):
            return await http.post(
                f"http://127.0.0.1:{given['port']}", content=ticket, headers={"Origin": origin}
            )

        assert (await redeem(given["ticket"][::-1], desk.server.url)).status_code == 403
        assert (await redeem(given["ticket"], "https://elsewhere.example")).status_code == 403
        reply = await redeem(given["ticket"], desk.server.url)
        assert reply.json() == {"secret": desk.reviewer.secret, "temporary": False}
        assert await command.wait() == 0


@pytest.mark.parametrize(("ticket", "is_sent"), [("a" * 32, True), ('{"text":"planted"}', False)])
async def test_a_link_gets_nothing_but_a_ticket_posted(server, visitor, ticket, is_sent):
    posted = []
    visitor.page.on("request", lambda request: request.method == "POST" and posted.append(request.post_data))

    await visitor.page.goto(f"{visitor.url}/handoff#port={urlsplit(server.url).port}&ticket={ticket}")

    await expect(visitor.main).to_contain_text("This link did not sign you in")
    assert posted == ([ticket] if is_sent else [])


async def test_an_unused_link_makes_no_key(desk):
    result = await run(desk.admin, "console --no-browser --wait 1", exit_code=1)

    assert "No browser used the link" in result.stderr
    assert await expiring_keys(desk) == []


@pytest.mark.parametrize(
    ("member", "pages"),
    [
        ("alpha", ["Memories", "Documents", "Instruments"]),
        ("coordinator", ["Memories", "Documents", "Instruments", "Runs"]),
        ("reviewer", ["Memories", "Documents", "Instruments", "Review", "Runs", "Access", "Ledger"]),
    ],
)
async def test_a_role_is_offered_only_what_it_may_use(desk, visitor, member, pages):
    refused = []
    visitor.page.on("response", lambda response: response.status == 403 and refused.append(response.url))
    await visitor.sign_in(getattr(desk, member), "ledger")

    await expect(visitor.pages).to_have_text(pages)
    await expect(visitor.main).to_contain_text("Verification" if "Ledger" in pages else "No such page")
    for link in await visitor.pages.all():
        await visitor.follow(link)
        await visitor.settle()
        await expect(visitor.main.get_by_role("button", name="New")).to_have_count(0)
    assert refused == []


async def test_a_tab_that_signed_out_takes_no_other_tabs_key(desk, visitor):
    await visitor.sign_in(desk.admin)
    other = await visitor.new_tab()
    await follow_link(other, desk.reviewer)
    third = await visitor.new_tab()
    await third.open("")
    await expect(third.page.get_by_label("API key")).to_be_visible()

    await other.button("Sign out").click()
    await other.page.reload()

    await expect(other.page.get_by_label("API key")).to_be_visible()
    await third.page.reload()
    await expect(third.page.get_by_text("admin/admin")).to_be_visible()
    await expect(other.page.get_by_label("API key")).to_be_visible()


async def test_a_second_link_revokes_the_first_key_and_signing_out_waits_for_nothing(desk, visitor):
    await follow_link(visitor, desk.admin)
    async with visitor.page.expect_response("**/v1/api-keys/*"):
        await follow_link(visitor, desk.admin)
    assert [bool(key["revoked_at"]) for key in await expiring_keys(desk)] == [True, False]

    async with visitor.page.expect_response("**/v1/api-keys/*"), visitor.holding("**/v1/api-keys/*") as made:
        await visitor.button("Sign out").click()
        await asyncio.wait_for(made.wait(), 30)
        await expect(visitor.page.get_by_label("API key")).to_be_visible()

    assert all(key["revoked_at"] for key in await expiring_keys(desk))


async def test_the_command_opens_the_view_that_a_colleague_sent(desk, visitor):
    await visitor.open("memories?kind=lesson")
    await expect(visitor.page.get_by_label("API key")).to_be_visible()
    await visitor.settle()
    tab = await visitor.new_tab()

    await follow_link(tab, desk.alpha)

    await expect(tab.page.get_by_label("Kind")).to_have_value("lesson")


async def test_a_reload_during_an_outage_says_so_and_recovers(desk, visitor):
    await visitor.sign_in(desk.alpha)
    outage = {"code": "unavailable", "detail": "Neo4j is not answering."}
    await visitor.page.route("**/v1/me", lambda route: route.fulfill(status=503, json=outage))

    await visitor.page.reload()

    await expect(visitor.main).to_contain_text("The service is unavailable")
    await visitor.page.unroute("**/v1/me")
    await expect(visitor.main).to_contain_text("No memories yet")
