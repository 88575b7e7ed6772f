"""The least that a program can do with the SDK: five conversations of ten requests, with no tools run."""

import asyncio
import sys

import openai

TOOLS = [{"type": "function", "function": {"name": "read", "parameters": {"type": "object"}}}]


async def converse(client: openai.AsyncOpenAI) -> None:
    messages = [{"role": "user", "content": "add is wrong"}]
    for _ in range(10):
        answer = await client.chat.completions.create(model="mock", messages=messages, tools=TOOLS)
        message = answer.choices[0].message
        messages += [message.to_dict(), {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "ok"}]


async def main() -> None:
    async with openai.AsyncOpenAI(base_url=sys.argv[1], api_key="none") as client:
        await asyncio.gather(*(converse(client) for _ in range(5)))


asyncio.run(main())
