"""The OpenAI Agents SDK example, with a scripted model."""

import asyncio

from agents.testing import ScriptedModel, assistant_message, function_call
from offline import CONCLUSION, report
from with_openai_agents import main

model = ScriptedModel(
    [
        [function_call("remember", {"text": CONCLUSION}, call_id="1")],
        [assistant_message("Hold")],
        [assistant_message("Buy")],
    ]
)
asyncio.run(main(model))
report(prompts=[f"{call.system_instructions} {call.input}" for call in model.calls])
