"""A Pydantic AI agent that recalls before each turn, remembers with a tool, and is backtested.

Set MEMORY_URL, your model's key, and MEMORY_API_KEY to a coordinator's key for the pool `alpha`. Then:

    python examples/frameworks/with_pydantic_ai.py PROVIDER:MODEL
"""

import asyncio
import sys

from pydantic_ai import Agent, RunContext
from pydantic_ai.models import Model

from finagent_memory.client import AsyncMemoryClient

analyst = Agent(
    deps_type=AsyncMemoryClient, instructions="You are an equity analyst. Remember what you conclude."
)


@analyst.instructions
async def recall(turn: RunContext[AsyncMemoryClient]) -> str:
    known = await turn.deps.context(str(turn.prompt), max_tokens=800)
    return known.text


@analyst.tool
async def remember(turn: RunContext[AsyncMemoryClient], text: str) -> str:
    """Keep a conclusion for later days, in words that stand on their own."""
    await turn.deps.store(text, kind="conclusion")
    return "Remembered."


async def main(model: Model | str) -> None:
    async with AsyncMemoryClient() as owner, owner.run("pydantic-ai", clock="2024-02-20") as run:
        memory = await run.agent("alpha", "analyst")  # To go live, use a client with the agent's own key.
        for day in ("2024-02-20", "2024-02-23"):
            await run.advance(day)
            result = await analyst.run("Should we hold NVDA?", model=model, deps=memory)
            print(day, result.output)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
