"""A Google ADK agent that recalls before each turn, remembers with a tool, and is backtested.

Set MEMORY_URL, GOOGLE_API_KEY, and MEMORY_API_KEY to a coordinator's key for the pool `alpha`. Then:

    python examples/frameworks/with_google_adk.py MODEL
"""

import asyncio
import sys

from google.adk.agents import Agent
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.models import BaseLlm
from google.adk.runners import InMemoryRunner

from finagent_memory.client import AsyncMemoryClient


def analyst(model: BaseLlm | str, memory: AsyncMemoryClient) -> Agent:
    # ADK fills in the {braces} of an instruction that is a string, but leaves a function's result alone.
    async def recall(turn: ReadonlyContext) -> str:
        question = " ".join(part.text or "" for part in turn.user_content.parts)
        known = await memory.context(question, max_tokens=800)
        return f"You are an equity analyst. Remember what you conclude.\n\n{known.text}"

    async def remember(text: str) -> str:
        """Keep a conclusion for later days, in words that stand on their own."""
        await memory.store(text, kind="conclusion")
        return "Remembered."

    return Agent(name="analyst", model=model, instruction=recall, tools=[remember])


async def main(model: BaseLlm | str) -> None:
    async with AsyncMemoryClient() as owner, owner.run("google-adk", clock="2024-02-20") as run:
        memory = await run.agent("alpha", "analyst")  # To go live, use a client with the agent's own key.
        runner = InMemoryRunner(analyst(model, memory))
        for day in ("2024-02-20", "2024-02-23"):
            await run.advance(day)
            events = await runner.run_debug("Should we hold NVDA?", session_id=day, quiet=True)
            print(day, events[-1].content.parts[0].text)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
