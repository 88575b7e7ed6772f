import asyncio
import os
import sys
import threading
from contextlib import suppress

import pytest
from mcp import Client, StdioServerParameters

from tests.support.script import call, council, fix, read


@pytest.fixture
def client(repo, server):
    arguments = ["-m", "council", "mcp", "-m", "compat:mock", "--base-url", server.url]
    return Client(StdioServerParameters(command=sys.executable, args=arguments, cwd=repo.root, env=dict(os.environ)))


async def test_debug_show_and_apply(client, repo, server):
    server.script = council([read(), fix()])
    progress = []

    async def note(done, total, message):
        progress.append(message)

    async with client:
        arguments = {"prompt": "bug", "agents": 3, "model": "openai:dear"}
        report = (await client.call_tool("debug", arguments, progress_callback=note)).structured_content
        assert (report["schema"], report["confidence"], len(report["agents"])) == (1, "HIGH", 3)
        assert "Ignored models" in report["warnings"][0]
        assert any("read calc.py" in line for line in progress)
        assert b"a - b" in repo.read("calc.py")
        assert (await client.call_tool("show", {})).structured_content == report
        assert (await client.call_tool("apply", {})).structured_content["applied"] is True
        assert b"a + b" in repo.read("calc.py")
        voted = await client.call_tool("vote", {"patches": [report["approaches"][0]["patch"]] * 2})
        assert voted.structured_content["winner"] == "A"
        refused = await client.call_tool("debug", {"prompt": "bug", "agents": 2})
        assert (refused.is_error, "3 to 10" in refused.content[0].text) == (True, True)


async def test_an_unknown_argument_is_refused_and_never_dropped(client, repo, server):
    async with client:
        refused = await client.call_tool("debug", {"prompt": "bug", "test": "pytest"})
        assert (refused.is_error, "no `test`" in refused.content[0].text, server.requests) == (True, True, [])
        await client.call_tool("debug", {"prompt": "bug"})
        assert "only run, approach" in (await client.call_tool("apply", {"approch": "B"})).content[0].text
    assert b"a - b" in repo.read("calc.py")


async def test_cancelling_a_call_stops_its_council(client, server):
    started, released = threading.Event(), threading.Event()

    def script(asked):
        if asked.prompt == "cancelled":
            started.set()
            released.wait(30)
            return call("ls")
        return fix()

    server.script = script
    async with client:
        running = asyncio.create_task(client.call_tool("debug", {"prompt": "cancelled", "agents": 3}))
        await asyncio.to_thread(started.wait, 30)
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running
        await client.call_tool("debug", {"prompt": "second", "agents": 3})
        released.set()
        assert not (await client.call_tool("debug", {"prompt": "third", "agents": 3})).is_error
    assert {asked.step for asked in server.requests} == {0}
