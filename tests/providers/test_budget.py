import pytest

from council import CouncilError
from tests.support.script import Raw, call, fix, judge_joining, read


@pytest.fixture(autouse=True)
def explores_until_told(repo, server):
    repo.commit({"big.py": "x = 'some words on a line'\n" * 9000})

    def script(asked):
        if asked.is_judge:
            return judge_joining("return")(asked)
        if "Call `submit`" in asked.last:
            return fix(f"return a + b + {asked.seat} * 0")
        return call("read", path="big.py", offset=asked.step + 1)

    server.script = script


@pytest.mark.parametrize("cap", [45_000, 100_000, 400_000])
async def test_nearing_the_token_cap_yields_ballots(convene, server, cap):
    report = await convene(agents=5, max_tokens=cap)
    assert (report.ballots, report.grouped_by) == (5, "judge")
    assert cap / 4 < server.billed == report.usage.tokens <= cap


@pytest.mark.parametrize("name", ["anthropic:claude-opus-5-5", "openai:gpt-6.2-sol"])
async def test_nearing_the_budget_yields_ballots(convene, name):
    report = await convene(model=name, budget=0.5)
    assert report.ballots == 3
    assert 0.1 < report.usage.cost_usd <= 0.5


async def test_a_model_that_writes_all_it_may_stays_under_the_cap(convene, server):
    server.usage = lambda asked: (len(asked.text) // 4, asked.body["max_tokens"], 0)
    report = await convene(max_tokens=90_000)
    assert report.ballots == 3
    assert server.billed <= 90_000


async def test_a_budget_holds_where_the_price_is_unknown(convene, server):
    events = []
    await convene(budget=1, on_event=events.append)
    assert server.billed <= 100_000
    assert "price unknown" in events[0].summary


async def test_the_cap_holds_where_the_server_reports_no_usage(convene, server):
    def script(asked):
        function = {"name": "read", "arguments": {"path": "big.py", "offset": asked.step + 1}}
        return Raw({"choices": [{"message": {"tool_calls": [{"function": function}]}}]})

    server.script = script
    report = await convene(max_tokens=90_000)
    assert {agent.status for agent in report.agents} == {"stopped"}
    assert len(server.everything_sent) // 4 <= 90_000


async def test_seats_that_run_dry_do_not_cost_the_others_their_ballots(convene, server):
    server.script = lambda asked: fix() if asked.seat < 3 else read("big.py") if asked.step % 2 else "I think"
    report = await convene(agents=5, max_tokens=60_000)
    assert sorted(agent.status for agent in report.agents) == ["stopped"] * 2 + ["voted"] * 3
    assert report.confidence == "HIGH"


async def test_a_cap_too_low_for_any_ballot_is_refused_before_spending(convene, server):
    with pytest.raises(CouncilError, match="cap is too low"):
        await convene(max_tokens=3000)
    assert server.requests == []


async def test_seats_that_may_never_sit_take_no_share_from_the_others(convene, server):
    steps = []
    for more in ({}, {"max_agents": 10}):
        steps.append([agent.steps for agent in (await convene(max_tokens=200_000, **more)).agents])
    assert steps[0] == steps[1]


async def test_no_seat_is_added_past_the_cap(convene, server):
    report = await convene(max_tokens=200_000, max_agents=10, judge=False)
    assert len(report.agents) == report.ballots < 10
    assert server.billed <= 200_000
    assert "no room for another seat" in report.warnings[0]
