"""Chat Completions, as compatible servers speak it, quirks included."""

import json
import math
import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from council.data.conversation import Conversation, Json, Reply, ToolCall, Turn
from council.data.usage import Usage
from council.providers import chat_stream, json_actions
from council.providers.base import Request, cleaned, read_call, read_openai_usage
from council.providers.failures import Failure, classify, translated
from council.providers.options import Options
from council.settings import Settings
from council.settings.endpoints import Endpoint

TEMPERATURE = 0.7
_THOUGHT_OR_CALL = re.compile(r"<think>.*?(?:</think>|\Z)|<tool_call>(.*?)</tool_call>", re.S)
_FENCE = re.compile(r"^```\w*\n|\n```$")
_NO_TOOLS = re.compile(
    r"not support (tool|function)|support tool use|enable-auto-tool-choice|--jinja|tools.{0,30}not supp"
)
_NO_SCHEMA = re.compile(r"response_format|json_schema")
_STREAMS_ONLY = re.compile(
    r"only.{0,20}\bstream|stream.{0,30}(must|required|true|only)|(must|enable).{0,30}\bstream|non-stream", re.I
)
_THINKING = re.compile(r"(\s*<think>.*?(</think>|\Z)\s*)*", re.S)
_END_OR_OBJECT = re.compile(r'</think>\s*|\{(?=\s*")')
_OUTPUT_CEILING = re.compile(r"max_(completion_)?tokens")


class ChatCompletions:
    def __init__(self, client: openai.AsyncOpenAI, endpoint: Endpoint, settings: Settings) -> None:
        self._client = client
        self._model = endpoint.model
        effort = settings.effort if settings.effort in ("low", "medium") else "high"
        self._is_openrouter = endpoint.provider == "openrouter" or urlsplit(endpoint.url).hostname == "openrouter.ai"
        options: Json = {"temperature": TEMPERATURE, "reasoning_effort": effort}
        if re.match(r"gemini-(?![12]\b)", endpoint.plain_model):
            del options["temperature"]  # From Gemini 3 on, a lower one can make the model loop.
        if self._is_openrouter and endpoint.plain_model.startswith("claude"):
            options["cache_control"] = {"type": "ephemeral"}
        self._options = Options(options, {"reasoning_effort": r"reasoning.?effort|not support thinking"})
        self._streams = False
        self._limit_name = "max_tokens"
        self._most_output = endpoint.context_window // 4 if endpoint.context_window else 16_000
        self._json_actions = settings.tool_mode == "json"
        self._may_switch = settings.tool_mode == "auto"
        self._prose_replies_allowed = 1 if endpoint.provider == "local" else 2

    async def reply(self, request: Request) -> Reply:
        talk = request.conversation
        # A model that has only ever answered in prose probably cannot call tools.
        replies = [turn for turn in talk.turns if isinstance(turn, Reply)]
        self._may_switch &= not any(reply.calls for reply in replies)
        if self._may_switch and len(replies) >= self._prose_replies_allowed:
            raise self._switch(True, "the model does not call tools, so it is asked for JSON actions")
        as_json = self._json_actions and bool(talk.tools)
        limit_name, limit = self._limit_name, min(request.max_output, self._most_output)
        body = (json_actions.body(talk) if as_json else _body(talk)) | {limit_name: limit}
        body |= {"logprobs": True} if request.logprobs else {}
        body |= {"stream": True} if self._streams else {}
        # The reply is read whole, so the model is taken to be at work unless the server turns the request down.
        request.received.began = True
        try:
            with self._options.sending() as options, translated(openai):
                # As bytes, the history keeps the fields that the SDK does not know, and the SDK does not walk it.
                sent = json.dumps({"model": self._model} | body | options, ensure_ascii=False).encode()
                response = await self._client.post("/chat/completions", cast_to=httpx2.Response, content=sent)
                is_stream = "event-stream" in response.headers.get("content-type", "")
                content = json.dumps(chat_stream.joined(response.content)) if is_stream else response.content
                request.received.output_bytes = len(content)
                answer = cleaned(json.loads(content))
                request.received.usage = _usage(answer, self._is_openrouter)
                reply = _reply(answer, talk, request.received.usage)
        except Failure as failure:
            broke_off = failure.kind in ("transient", "busy") and failure.status is None
            request.received.began = broke_off or failure.kind == "bad_call" or bool(request.received.usage.tokens)
            if "stream" not in body and failure.kind == "rejected" and _STREAMS_ONLY.search(failure.detail):
                raise self._start_streaming() from None
            raise self._other_mode(failure, as_json) or self._adjusted(failure, limit_name, limit) or failure from None
        self._may_switch &= not reply.calls
        return reply

    def _start_streaming(self) -> Failure:
        """Only on demand: many servers parse tool calls less well in a stream."""
        if not self._streams:
            self._streams, self._options.values["stream_options"] = True, {"include_usage": True}
        return Failure("adjusted", "the server only streams, so replies are streamed")

    def _switch(self, to_json: bool, why: str) -> Failure:
        self._json_actions, self._may_switch = to_json, False
        return Failure("adjusted", why)

    def _other_mode(self, failure: Failure, as_json: bool) -> Failure | None:
        if not as_json and _NO_TOOLS.search(failure.detail) and (self._may_switch or self._json_actions):
            return self._switch(True, "the server takes no tools, so the model is asked for JSON actions")
        if as_json and failure.kind == "rejected" and _NO_SCHEMA.search(failure.detail):
            return self._switch(False, "the server takes no JSON schema, so tools are offered")
        return None

    def _adjusted(self, failure: Failure, limit_name: str, limit: int) -> Failure | None:
        """Servers differ in what they call the cap on output, and in how high it may be."""
        if failure.kind not in ("rejected", "overflow", "no_credit") or not _OUTPUT_CEILING.search(failure.detail):
            return None
        if limit_name == "max_tokens" and re.search(r"use .?max_completion_tokens", failure.detail, re.I):
            self._limit_name = "max_completion_tokens"
            return Failure("adjusted", "the server wants `max_completion_tokens`")
        if limit <= 2000:
            return None
        self._most_output = min(self._most_output, limit // 2)
        return Failure("adjusted", f"the server refuses long replies, so they are capped at {limit // 2} tokens")

    async def close(self) -> None:
        await self._client.close()


def _body(talk: Conversation) -> Json:
    messages = [{"role": "system", "content": talk.system}, *(m for turn in talk.turns for m in _messages(turn))]
    if any("reasoning_content" in message for message in messages):
        # DeepSeek then wants it on every reply, also on the placeholder for one that was cut off.
        messages = [{"reasoning_content": ""} | m if m["role"] == "assistant" else m for m in messages]
    tools = [{"type": "function", "function": tool.model_dump()} for tool in talk.tools]
    return {"messages": messages} | ({"tools": tools} if tools else {})


def _messages(turn: Turn) -> list[Json]:
    text: list[Json] = [{"role": turn.role, "content": turn.text}] if turn.text else []
    if isinstance(turn, Reply):
        return turn.raw or text
    return [*({"role": "tool", "tool_call_id": r.call_id, "content": r.text} for r in turn.results), *text]


def _reply(body: Json, talk: Conversation, usage: Usage) -> Reply:
    if body.get("error") or not body.get("choices"):
        raise classify(None, body.get("error") or "the reply has no choices")
    choice = body["choices"][0]
    if choice.get("error") or choice.get("finish_reason") == "error":
        raise classify(None, choice.get("error") or "the server failed in mid-reply")
    message = {key: value for key, value in choice["message"].items() if value is not None}
    content = message.get("content", "")
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    text = _after_thinking(text)  # A call that the model only considered is no action.
    sent = message.pop("tool_calls", [])
    calls = [read_call(c.get("id"), c["function"].get("name"), c["function"].get("arguments")) for c in sent]
    if not calls and (calls := _calls_in_text(text, {tool.name for tool in talk.tools})):
        sent, content = [{} for _ in calls], ""
    for index, call in enumerate(calls):
        if any(call.id == earlier.id for earlier in calls[:index]):
            call.id = read_call(None, call.name, {}).id
    message |= {"role": "assistant", "content": content}
    if calls:
        message["tool_calls"] = [_call_for_history(original, call) for original, call in zip(sent, calls, strict=True)]
    stops: dict[object, Any] = {"length": "cut_off", "content_filter": "refused"}
    return Reply(
        text=text or str(message.get("refusal", "")),
        calls=calls,
        stop="refused" if message.get("refusal") else stops.get(choice.get("finish_reason"), "done"),
        confidence=_confidence(choice),
        raw=[message],
        usage=usage,
    )


def _after_thinking(text: str) -> str:
    """Some templates open the thinking themselves, so that the reply has only its end."""
    position = 0
    while found := _END_OR_OBJECT.search(text, position):
        position = found.end()
        if found[0] != "{":
            text = text[position:]
            break
        with suppress(ValueError, RecursionError):  # A call's arguments may quote the tag.
            position = json.JSONDecoder().raw_decode(text, found.start())[1]
    return _THINKING.sub("", text, count=1)


def _usage(body: Json, has_cost: bool) -> Usage:
    usage = read_openai_usage(used := body.get("usage"), "prompt_tokens", "completion_tokens")
    if has_cost and isinstance(used, dict) and isinstance(used.get("cost"), int | float):
        # With the user's own key at the provider, OpenRouter's cost is only its fee.
        upstream = (used.get("cost_details") or {}).get("upstream_inference_cost") if used.get("is_byok") else 0
        usage.cost_usd = used["cost"] + (upstream or 0)
    return usage


def _confidence(choice: Json) -> float | None:
    tokens = (choice.get("logprobs") or {}).get("content") or []
    logprobs = [token["logprob"] for token in tokens if token.get("logprob") is not None]
    return round(math.exp(min(sum(logprobs) / len(logprobs), 0)), 4) if logprobs else None


def _call_for_history(original: Json, call: ToolCall) -> Json:
    """A call as it is sent back: with its unknown fields, but without broken arguments, which servers refuse."""
    function = original.get("function", {})
    arguments = function.get("arguments")
    if call.error or not isinstance(arguments, str) or not arguments.strip():
        arguments = json.dumps(call.arguments)
    kept = {key: value for key, value in original.items() if key != "index"}
    return kept | {
        "id": call.id,
        "type": "function",
        "function": function | {"name": call.name, "arguments": arguments},
    }


def _calls_in_text(text: str, tools: set[str]) -> list[ToolCall]:
    """Calls that the server left in the text. Only those that name a known tool count."""
    calls = []
    for chunk in [*filter(None, _THOUGHT_OR_CALL.findall(text))] or [_FENCE.sub("", text.strip())]:
        try:
            parsed = json.loads(chunk)
        except (ValueError, RecursionError):
            continue
        for each in parsed if isinstance(parsed, list) else [parsed]:
            if isinstance(each, dict) and isinstance(each.get("name"), str) and each["name"] in tools:
                calls.append(read_call(None, each["name"], each.get("arguments", each.get("parameters"))))
    return calls
