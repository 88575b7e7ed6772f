"""Where a service, or the way to it, differs from the plain wire format."""

import json

import pytest

from council import CouncilError
from council.providers.clients import http_client
from council.settings import Settings
from council.settings.endpoints import resolve
from council.settings.sources import Sources
from tests.support.script import Broken, Raw, Status, call, council, fix, read

QWEN = "Unexpected reasoning effort high. Supported types are xhigh (default), medium, and low."


def as_json(action):
    return json.dumps({"name": action.name, "arguments": action.arguments})


def said(content, **usage):
    return Raw({"choices": [{"message": {"role": "assistant", "content": content}}], "usage": usage})


def effort_of(asked):
    body = asked.body
    return body.get("reasoning_effort") or (body.get("reasoning") or body.get("output_config") or {}).get("effort")


async def test_the_workspace_is_sent(convene, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_01")
    await convene(model="anthropic:a")
    assert server.requests[0].headers["anthropic-workspace-id"] == "wrkspc_01"


@pytest.mark.parametrize(
    ("name", "is_openais"),
    [("openai:a", True), ("compat:paired", True), ("compat:a", False), ("openrouter:a/b", False), ("azure:a", False)],
)
async def test_openais_headers_go_to_no_other_server(convene, server, monkeypatch, name, is_openais):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer hush\nX-Gate: hush\n")
    monkeypatch.setenv("OPENAI_ORG_ID", "hush")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "hush")
    for variable in ("COUNCIL_API_KEY", "OPENROUTER_API_KEY", "AZURE_OPENAI_API_KEY"):
        monkeypatch.setenv(variable, "its-own")
    if name == "compat:paired":
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert (await convene(model=name, base_url=server.address if name == "azure:a" else server.url)).ballots == 3
    headers = server.requests[0].headers
    assert str(headers).count("hush") == (4 if is_openais else 0)
    assert headers.get_all("authorization") == ["Bearer hush" if is_openais else "Bearer its-own"]


async def test_a_503_that_names_a_wait_is_waited_out(convene, server):
    away = Status(503, "Back soon", {"retry-after": "0.01"})
    server.script = lambda asked: away if len(server.requests) <= 24 else fix()
    assert (await convene()).ballots == 3


async def test_geminis_thinking_is_paid_for_and_its_temperature_left_alone(convene, server):
    server.script = council(said(as_json(fix()), prompt_tokens=5000, completion_tokens=100, total_tokens=9000))
    usage = (await convene(model="gemini:gemini-3-pro-preview")).usage
    assert (usage.output_tokens, usage.cost_usd) == (12_000, pytest.approx(3 * (0.01 + 0.048)))
    assert "temperature" not in server.requests[0].body


@pytest.mark.parametrize(("name", "cached"), [("anthropic/claude-opus-5.5", True), ("qwen/qwen3", False)])
async def test_claude_at_openrouter_is_cached(convene, server, name, cached):
    await convene(model=f"openrouter:{name}")
    assert ("cache_control" in server.requests[0].body) == cached


@pytest.mark.parametrize(("own_key", "cost"), [(False, 0.03), (True, 0.63)])
async def test_openrouters_own_cost_is_reported(convene, server, own_key, cost):
    bill = {"cost": 0.01, "is_byok": own_key, "cost_details": {"upstream_inference_cost": 0.2}}
    server.script = council(said(as_json(fix()), prompt_tokens=5000, completion_tokens=100, **bill))
    assert (await convene(model="openrouter:new/model")).usage.cost_usd == pytest.approx(cost)


@pytest.mark.parametrize(
    ("status", "message", "metadata", "shown"),
    [
        (400, "Provider returned error", {"raw": '{"error": {"message": "bad schema"}}'}, "error: bad schema"),
        (400, "Provider returned error", {"raw": "plain words"}, "error: plain words"),
        (403, "This model requires moderation", {"flagged_input": "credit balance"}, "requires moderation"),
    ],
)
async def test_what_openrouter_turns_down_costs_one_seat(convene, server, status, message, metadata, shown):
    server.script = council(Status(status, {"code": status, "message": message, "metadata": metadata}), fix(), fix())
    (error,) = [agent.error for agent in (await convene(model="openrouter:a/b")).agents if agent.error]
    assert error.endswith(shown)


async def test_an_effort_that_a_template_refuses_is_lowered(convene, server, model):
    server.script = lambda asked: Status(500, QWEN) if effort_of(asked) == "high" else fix()
    report = await convene(model=model)
    assert (report.ballots, {*map(effort_of, server.requests)}) == (3, {"high", "medium"})
    assert f"{model}: the server refuses the effort `high`, so `medium` is used." in report.warnings


async def test_an_effort_is_lowered_once_and_then_left_out(convene, server):
    message = "Unsupported value: 'max' is not supported with this model."
    refusal = Status(400, {"message": message, "param": "reasoning.effort"})
    server.script = lambda asked: refusal if effort_of(asked) else fix()
    report = await convene(model="openai:a", effort="max")
    assert (report.ballots, {*map(effort_of, server.requests)}) == (3, {"max", "high", None})


async def test_a_call_that_groq_cannot_parse_is_asked_for_again(convene, server):
    slip = {"code": "tool_use_failed", "message": "Failed to call a function.", "failed_generation": "credit balance"}
    server.script = lambda asked: Status(400, slip) if asked is server.requests[0] else fix()
    assert (await convene()).ballots == 3


def test_ollamas_seats_have_time_to_queue():
    settings = Sources({"model": "ollama:a"}).user_settings()
    assert (settings.timeout, settings.request_timeout) == (7200, 7200)
    assert Sources({"model": "ollama:a", "timeout": 60}).user_settings().timeout == 60


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("0.0.0.0", "127.0.0.1:11434"),
        ("http://0.0.0.0:8000/", "127.0.0.1:8000"),
        (":8000", "127.0.0.1:8000"),
        ("[::]", "127.0.0.1:11434"),
        ("[::1]", "[::1]:11434"),
        ("box:8000", "box:8000"),
    ],
)
def test_ollama_host_is_read_as_an_address_to_call(monkeypatch, host, address):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert resolve("ollama:a", Settings()).url == f"http://{address}/v1"


async def test_a_query_in_the_address_is_sent_and_its_key_is_not_saved(convene, server, repo, model):
    assert (await convene(model=model, base_url=f"{server.url}/?api-version=1&key=hush")).ballots == 3
    assert server.requests[0].path.endswith("?api-version=1&key=hush")
    saved = next(repo.root.glob(".git/council/*/transcript.jsonl")).read_text()
    assert ("api-version=1" in saved, "key=hush" in saved) == (True, False)


@pytest.mark.parametrize(
    "text",
    [
        f"<think><tool_call>{as_json(fix())}</tool_call></think><tool_call>{as_json(read())}</tool_call>",
        f"The template opened this.</think>\n{as_json(read())}",
        f"<think>Hm.</think>\n<think><tool_call>{as_json(fix())}</tool_call></think>{as_json(read())}",
        f"```\na - b\n``` <tool_call>{as_json(fix())}</tool_call></think><tool_call>{as_json(read())}</tool_call>",
        f'<think>It begins {{"name": "</think>{as_json(read())}',
        f"Let me see. <tool_call>{as_json(read())}</tool_call> <think>Or <tool_call>{as_json(fix())}</tool_call>",
        f"Let me see. <think><tool_call>{as_json(fix())}</tool_call></think><tool_call>{as_json(read())}</tool_call>",
        as_json(call("grep", pattern="</think>")),
        f"I will search. <tool_call>{as_json(call('grep', pattern='</think>'))}</tool_call>",
    ],
)
async def test_only_what_follows_the_thinking_is_an_action(convene, server, text):
    server.script = council([said(text), fix()])
    assert (await convene()).agents[0].trail in (["read calc.py", "submit fix"], ["grep </think>", "submit fix"])


@pytest.mark.parametrize("wrap", [lambda edit: [json.dumps(edit)], lambda edit: edit], ids=["quoted", "bare"])
async def test_edits_in_another_wrapping_are_accepted(convene, server, wrap):
    server.script = council(fix(edits=wrap(fix().arguments["edits"][0])))
    assert (await convene()).ballots == 3


async def test_a_server_that_only_streams_is_streamed_from(convene, server):
    steps, faults = council([(read(), call("ls")), fix()]), [Broken("dropped", [fix("return 0")])]
    refusal = Status(400, "This model only support stream mode")
    server.script = lambda asked: refusal if "stream" not in asked.body else faults.pop() if faults else steps(asked)
    report = await convene()
    assert [agent.trail for agent in report.agents] == [["read calc.py", "ls", "submit fix"]] * 3
    assert report.usage.tokens == server.billed


async def test_proxy_variables_work_or_are_explained(monkeypatch):
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1,[::1]")
    monkeypatch.setenv("all_proxy", "socks5://127.0.0.1:9")
    await http_client("").aclose()
    monkeypatch.setenv("all_proxy", "socks4://me:hush@127.0.0.1:9")
    with pytest.raises(CouncilError, match="all_proxy") as caught:
        http_client("")
    assert "hush" not in str(caught.value)


async def test_another_server_error_that_says_overloaded_is_waited_out(convene, server):
    busy = Status(502, "The model is overloaded", {"retry-after": "0.01"})
    server.script = lambda asked: busy if len(server.requests) <= 24 else fix()
    assert (await convene()).ballots == 3
