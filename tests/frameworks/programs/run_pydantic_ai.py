"""The Pydantic AI example, with a scripted model."""

import asyncio

from offline import CONCLUSION, report
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from with_pydantic_ai import main

replies = iter([ToolCallPart("remember", {"text": CONCLUSION}), TextPart("Hold"), TextPart("Buy")])
prompts = []


def reply(messages, info):
    prompts.append(f"{info.instructions} {[message.parts for message in messages]}")
    return ModelResponse([next(replies)])


asyncio.run(main(FunctionModel(reply)))
report(prompts=prompts)
