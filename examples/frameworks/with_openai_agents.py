"""An OpenAI Agents SDK agent that recalls before each turn, remembers with a tool, and is backtested.

Set MEMORY_URL, OPENAI_API_KEY, and MEMORY_API_KEY to a coordinator's key for the pool `alpha`. Then:

    python examples/frameworks/with_openai_agents.py MODEL
"""

import asyncio
import sys

from agents import Agent, Model, RunContextWrapper, Runner, function_tool

from finagent_memory.client import AsyncMemoryClient

Turn = RunContextWrapper[AsyncMemoryClient]


async def recall(turn: Turn, _agent: Agent[AsyncMemoryClient]) -> str:
    question = turn.turn_input[-1]["content"]
    known = await turn.context.context(question, max_tokens=800)
    return f"You are an equity analyst. Remember what you conclude.\n\n{known.text}"


@function_tool
async def remember(turn: Turn, text: str) -> str:
    """Keep a conclusion for later days, in words that stand on their own."""
    await turn.context.store(text, kind="conclusion")
    return "Remembered."


async def main(model: Model | str) -> None:
    analyst = Agent(name="analyst", model=model, instructions=recall, tools=[remember])
    async with AsyncMemoryClient() as owner, owner.run("openai-agents", clock="2024-02-20") as run:
        memory = await run.agent("alpha", "analyst")  # To go live, use a client with the agent's own key.
        for day in ("2024-02-20", "2024-02-23"):
            await run.advance(day)
            result = await Runner.run(analyst, "Should we hold NVDA?", context=memory)
            print(day, result.final_output)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
