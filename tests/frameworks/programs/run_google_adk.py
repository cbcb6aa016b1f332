"""The Google ADK example, with a scripted model."""

import asyncio

from google.adk.models import BaseLlm, LlmResponse
from google.genai.types import Content, Part
from offline import CONCLUSION, report
from with_google_adk import main

replies = iter(
    [Part.from_function_call(name="remember", args={"text": CONCLUSION}), Part(text="Hold"), Part(text="Buy")]
)
prompts = []


class ScriptedModel(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        prompts.append(f"{llm_request.config.system_instruction} {llm_request.contents}")
        yield LlmResponse(content=Content(role="model", parts=[next(replies)]))


asyncio.run(main(ScriptedModel(model="scripted")))
report(prompts=prompts)
