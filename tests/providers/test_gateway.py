import asyncio
import time

import pytest

from council import CouncilError
from council.providers.gateway import Traffic
from council.settings import Settings
from tests.support.script import Status, council, fix, read


async def test_a_429_pauses_every_seat(convene, server, model):
    limited = Status(429, "slow down", {"retry-after": "0.4"})
    server.script = lambda asked: limited if asked is server.requests[0] else fix()
    events = []
    report = await convene(model=model, concurrency=1, on_event=events.append)
    assert report.ballots == 3
    assert min(asked.time for asked in server.requests[1:]) >= server.requests[0].time + 0.4
    assert any("slow down" in getattr(event, "text", "") for event in events)


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (Status(401, "invalid key"), "key"),
        (Status(429, {"type": "insufficient_quota", "message": "You exceeded your quota"}), "exceeded your quota"),
        (Status(429, {"message": "cap", "details": {"error_code": "enforced_spend_limit_reached"}}), "cannot pay"),
        (Status(400, "Your credit balance is too low"), "cannot pay"),
        (Status(402, "Insufficient credits"), "cannot pay"),
        (Status(400, "anthropic-workspace-id is required for this key"), "Set ANTHROPIC_WORKSPACE_ID"),
        (Status(404, "model: nope"), "does not know the model"),
    ],
)
async def test_what_no_retry_mends_stops_the_run_at_once(convene, server, model, status, words):
    server.script = lambda asked: status
    with pytest.raises(CouncilError, match=words) as caught:
        await convene(model=model, agents=5)
    assert caught.value.exit_status == 2
    assert len(server.requests) <= 5


async def test_server_errors_are_retried_a_bounded_number_of_times(convene, server):
    server.script = lambda asked: Status(500, "Broken")
    report = await convene()
    assert (report.exit_status, len(server.requests)) == (3, 18)
    assert "500: Broken" in report.agents[0].error


async def test_an_overload_is_waited_out_and_uses_up_no_tries(convene, server, monkeypatch):
    monkeypatch.setattr("council.providers.gateway.BACKOFF_SECONDS", 0.0002)
    faults = [Status(529, "Overloaded"), Status(429), Status(503, "Loading")] * 10 + [Status(500)]
    server.script = lambda asked: faults.pop(0) if faults else fix()
    events = []
    assert (await convene(on_event=events.append)).ballots == 3
    assert any("is overloaded (Overloaded). Its seats wait" in getattr(event, "text", "") for event in events)


async def test_a_wait_past_the_deadline_is_not_begun(convene, server):
    server.script = lambda asked: Status(429, "daily limit", {"retry-after": "3600"})
    assert {agent.error for agent in (await convene()).agents} == {"429: daily limit"}


async def test_a_model_that_stays_overloaded_costs_only_its_own_seats(convene, server):
    server.script = lambda asked: Status(529, "Overloaded") if asked.body["model"] == "a" else fix()
    report = await convene(model=["compat:b", "compat:a"], timeout=3)
    assert [agent.status for agent in report.agents] == ["voted", "failed", "voted"]


async def test_credit_held_by_requests_in_flight_is_waited_for(convene, server):
    held = Status(402, "in-flight requests would exceed your credits", {"retry-after": "0.05"})
    server.script = lambda asked: held if asked is server.requests[0] else fix()
    assert (await convene(model="openrouter:a/b")).ballots == 3


async def test_one_seat_fills_the_cache_before_the_others_start(convene, server):
    def script(asked):
        if asked.seat == 0:
            time.sleep(0.2)
            seen.append(len(server.requests))
        return fix()

    seen, server.script = [], script
    await convene(model="anthropic:claude-opus-5-5")
    assert seen == [1]


async def test_concurrency_is_capped(convene, server):
    def script(asked):
        running.append(asked)
        time.sleep(0.05)
        peaks.append(len(running))
        running.remove(asked)
        return fix()

    running, peaks, server.script = [], [], script
    await convene(agents=6, concurrency=2)
    assert max(peaks) <= 2


async def test_rpm_holds_back_the_request_past_the_allowance():
    traffic = Traffic(Settings(rpm=2))
    for _ in range(2):
        async with traffic.turn("url"):
            pass
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.2), traffic.turn("url"):
            pass


async def test_a_key_that_the_server_echoes_is_not_repeated(convene, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-0123456789")
    server.script = council([read(), Status(401, "Incorrect API key: sk-made-up-0123456789")])
    with pytest.raises(CouncilError, match="OPENAI_API_KEY") as caught:
        await convene(model="openai:x")
    assert "0123456789" not in str(caught.value)


async def test_a_model_on_this_machine_is_not_asked_through_a_proxy(convene, model, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:9")
    assert (await convene(model=model)).ballots == 3
