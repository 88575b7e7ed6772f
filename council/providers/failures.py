"""What went wrong with a request, sorted by what to do about it."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from types import ModuleType
from typing import Any, Literal

from council.errors import CouncilError
from council.source.secrets import redacted
from council.util.text import one_line

Kind = Literal[
    "transient",
    "bad_call",
    "busy",
    "rate_limit",
    "unreachable",
    "adjusted",
    "overflow",
    "rejected",
    "bad_key",
    "no_credit",
    "no_model",
    "no_workspace",
]
_NO_CREDIT = (
    r"insufficient_quota|credit.balance|spend_limit_(reached|exceeded)|usage_limit_exceeded|usage limits|billing_error"
)
_OVERFLOW = r"(prompt|input) is too long|context.(length|size|window)|request_too_large|maximum context|too large"
_NO_MODEL = (
    r"model_not_found|(invalid|unknown|not a valid) model|model.{0,60}(not found|not exist)"
    r"|model identifier is invalid|on-demand throughput"
)
_INVALID = r"invalid_|validationexception"
_TRANSIENT = r"overloaded|server_error|api_error|timeout"
_BUSY = r"overloaded|high demand|capacity|unavailable|unable to process|too many connections|slow_down"
_MODERATED = r"moderation|flagged|guardrail|content.(policy|filter)|request blocked"
_NO_WORKSPACE = r"anthropic-workspace-id|workspace \S+ not found"
_NO_LOGIN = r"Could not resolve (AWS credentials|API token)"


class Failure(CouncilError):
    """`param` is the part of the request that the server blames."""

    def __init__(
        self, kind: Kind, message: str, status: int | None = None, wait: float | None = None, param: str = ""
    ) -> None:
        self.kind, self.status, self.wait, self.param = kind, status, wait, param
        self.detail = one_line(redacted(message), 300)
        super().__init__(f"{status}: {self.detail}" if status else self.detail)


def classify(status: int | None, body: Any, headers: Mapping[str, str] | None = None) -> Failure:
    """`status` is None or 200 where the error came inside a stream, or in the body of a success."""
    error = _error_in(body)
    fields = error if isinstance(error, dict) else {}
    if status in (None, 200):
        status = code if isinstance(code := fields.get("code"), int) else None
    wait = _retry_after(headers or {})
    kind = "bad_call" if fields.get("code") == "tool_use_failed" else _kind(status, str(error).lower()[:5000], wait)
    return Failure(kind, _message(error), status, wait, str(fields.get("param") or ""))


def _error_in(body: Any) -> Any:
    if isinstance(body, list) and body:
        body = body[0]
    return body.get("error", body) if isinstance(body, dict) else body


def _message(error: Any) -> str:
    if not isinstance(error, dict):
        return str(error or "no details")
    message, metadata = str(error.get("message") or error.get("Message") or error), error.get("metadata")
    # OpenRouter says "Provider returned error", and keeps the provider's own words here.
    if isinstance(metadata, dict) and (raw := metadata.get("raw")):
        with suppress(ValueError, TypeError):
            raw = json.loads(raw)
        return f"{message}: {_message(_error_in(raw))}"
    return message


def _kind(status: int | None, text: str, wait: float | None) -> Kind:
    is_servers_fault = status is None or status >= 500
    if status == 403 and re.search(_MODERATED, text):
        return "rejected"
    if status == 402 and wait is not None:  # OpenRouter holds credit for the requests that are in flight.
        return "rate_limit"
    if status == 402 or re.search(_NO_CREDIT, text):
        return "no_credit"
    if re.search(_NO_WORKSPACE, text):
        return "no_workspace"
    if status in (401, 403) or re.search(r"authentication_error|api.key.(not valid|invalid)|valid api key", text):
        return "bad_key"
    if status == 429 or (status is None and re.search("rate_limit|throttling", text)):
        # No wait helps a request that is larger than a whole minute's allowance.
        return "overflow" if "request too large" in text else "rate_limit"
    if status == 413 or re.search(_OVERFLOW, text):
        return "overflow"
    if status in (404, 405) or re.search(_NO_MODEL, text):
        return "no_model"
    if status in (503, 529) or (is_servers_fault and re.search(_BUSY, text)):
        return "busy"
    if re.search("reasoning.effort", text):  # A chat template that refuses the effort makes the server answer 500.
        return "rejected"
    if status is None:
        return "rejected" if re.search(_INVALID, text) and not re.search(_TRANSIENT, text) else "transient"
    return "transient" if status in (408, 409) or is_servers_fault else "rejected"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    try:
        return (
            float(value) if re.fullmatch(r"[\d.]+", value) else parsedate_to_datetime(value).timestamp() - time.time()
        )
    except ValueError:
        return None


@contextmanager
def translated(sdk: ModuleType) -> Iterator[None]:
    """Turns an SDK's exceptions into Failure. Both SDKs name them alike, and neither validates a reply."""
    try:
        yield
    except Failure:
        raise
    except sdk.APIStatusError as error:
        raise classify(error.status_code, error.body, error.response.headers) from None
    except sdk.APIConnectionError as error:
        cause = error.__cause__
        if type(cause).__name__ in ("ConnectError", "ConnectTimeout", "ProxyError"):
            raise Failure("unreachable", str(cause) or "the connection timed out") from None
        stalled = isinstance(error, sdk.APITimeoutError)
        raise Failure("transient", "the reply stalled" if stalled else "the connection was dropped") from None
    except sdk.APIError as error:
        raise classify(None, error.body or error.message) from None
    except Exception as error:
        if _is_failed_login(error):
            raise Failure("bad_key", str(error)) from None
        raise Failure("transient", f"the reply could not be read ({type(error).__name__}: {error})") from error


def _is_failed_login(error: BaseException) -> bool:
    """The cloud clients sign in at their first request, and let their libraries' errors through."""
    if type(error).__module__ in ("botocore.exceptions", "google.auth.exceptions"):
        return type(error).__name__ != "TransportError"
    return bool(re.match(_NO_LOGIN, str(error)))
