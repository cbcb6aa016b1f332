"""The console as desks deploy it: behind a proxy, with an identity provider, and on several replicas."""

import asyncio
import threading
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

from playwright.async_api import expect

from tests.app.http.test_sign_in import AUDIENCE, CLAIMS, Provider
from tests.console.command import as_actor, follow_link
from tests.console.visitor import Visitor
from tests.desk import Actor

PREFIX = "/desk/memory"


@asynccontextmanager
async def proxy(url):
    """Serves `url` under PREFIX, and nothing else. Gives its own URL, and the paths that it turned away."""
    target, strays, links = urlsplit(url), [], set()

    async def pipe(source, sink):
        with suppress(OSError):
            while data := await source.read(2**16):
                sink.write(data)
        sink.close()

    async def forward(from_browser, to_browser):
        links.add(asyncio.current_task())
        with suppress(asyncio.IncompleteReadError, asyncio.CancelledError):
            line, *headers = (await from_browser.readuntil(b"\r\n\r\n")).decode().splitlines()[:-1]
            if line.split()[1].startswith(f"{PREFIX}/"):
                headers = [header for header in headers if not header.lower().startswith("connection:")]
                from_server, to_server = await asyncio.open_connection(target.hostname, target.port)
                head = [line.replace(PREFIX, "", 1), *headers, "Connection: close", "", ""]
                to_server.write("\r\n".join(head).encode())
                try:
                    await asyncio.gather(pipe(from_browser, to_server), pipe(from_server, to_browser))
                finally:
                    to_server.close()
            else:
                strays.append(line)
        to_browser.close()

    listener = await asyncio.start_server(forward, "127.0.0.1", 0)
    try:
        yield f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}{PREFIX}", strays
    finally:
        listener.close()
        for link in links:
            link.cancel()
        await asyncio.gather(*links)


async def judge_a_live_arrival(desk, visitor):
    await visitor.open("review")
    await expect(visitor.main.get_by_text("Live", exact=True)).to_be_visible()
    claim = await desk.alpha.store("Copper leads", kind="conclusion", visibility="tenant")
    await visitor.button("Verify").click()
    await visitor.confirm("Verify")
    verdict = (await desk.alpha.call("get_history", memory_id=claim["memory_id"]))["events"][-1]
    assert verdict["status"] == "verified"
    return verdict["actor"]


async def test_behind_a_proxy_with_a_path_prefix(desk, visitor):
    async with proxy(desk.server.url) as (url, strays):
        visitor = Visitor(visitor.page, url)
        await follow_link(visitor, env=as_actor(desk.admin, url))
        await judge_a_live_arrival(desk, visitor)

        await visitor.page.goto(f"{url}/console/#/ledger?tab=health")
        await expect(visitor.card("Health")).to_contain_text("connected")
        for link in await visitor.pages.all():
            await visitor.follow(link)
            await visitor.settle()
            await expect(visitor.main.get_by_role("alert")).to_have_count(0)
        async with visitor.page.expect_response(f"{url}/v1/api-keys/*") as revoked:
            await visitor.button("Sign out").click()

        assert (await revoked.value).ok
        assert strays == []


async def test_a_providers_token_signs_in_until_it_expires(other_server, visitor):
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=(0.02,), daemon=True).start()
        async with other_server(
            oidc_issuer=provider.url, oidc_audience=AUDIENCE, oidc_claims=CLAIMS
        ) as server:
            desk, visitor = await server.desk(), Visitor(visitor.page, server.url)
            person = {"roles": ["reviewer"], "sub": "checker", "team": "oversight"}
            await visitor.open("")
            await visitor.offer(provider.token(desk.tenant_id, **person, exp=1))
            await expect(visitor.page.get_by_role("alert")).to_contain_text("expired")

            await visitor.sign_in(Actor(server, provider.token(desk.tenant_id, **person)))

            assert await judge_a_live_arrival(desk, visitor) == {
                "pool_id": "oversight",
                "agent_id": "checker",
            }
            await visitor.button("Sign out").click()
            await expect(visitor.page.get_by_label("API key")).to_be_visible()
        provider.shutdown()


async def test_a_key_revoked_on_one_replica_is_signed_out_on_the_other(desk, other_server, visitor):
    async with other_server() as replica:
        colleague = Visitor(await visitor.page.context.new_page(), replica.url)
        await colleague.sign_in(desk.reviewer)
        await judge_a_live_arrival(desk, colleague)
        await visitor.page.bring_to_front()
        await visitor.sign_in(desk.admin, "access")

        await visitor.rows("Keys").filter(has_text="oversight/reviewer").get_by_role("button").click()
        await visitor.confirm("Revoke")

        await colleague.page.bring_to_front()
        await expect(colleague.page.get_by_label("API key")).to_be_visible()
        await expect(colleague.page.get_by_role("alert")).to_contain_text("revoked")
