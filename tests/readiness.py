import asyncio


async def until_ready(server):
    """As a load balancer would find out."""
    async with asyncio.timeout(120):
        while (await server.client().get("/health/ready")).is_error:
            await asyncio.sleep(0.05)
