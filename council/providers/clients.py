"""Opens an SDK's client, and hands it to the adapter for its wire format. SDKs are imported only when used."""

import os
import platform
import re
import ssl
import threading
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from council.errors import SetupError
from council.providers.base import Model
from council.settings import Settings
from council.settings.endpoints import Endpoint
from council.util import extras

_CONNECT_SECONDS = 10
_NEEDED_HEADERS = {"authorization", "content-type"}
_THIS_MACHINE = re.compile(r"localhost|127(\.\d+){3}|0\.0\.0\.0|::1?")


def http_client(url: str) -> object:
    import httpx2

    address = urlsplit(url)
    try:
        if _THIS_MACHINE.fullmatch(address.hostname or ""):
            # Certificates are slow to load. Plain HTTP needs one only if redirected, and a folder is read on demand.
            folder = ssl.get_default_verify_paths().capath
            verify = address.scheme == "https" or ssl.create_default_context(capath=folder)
            # A transport of our own keeps proxies out.
            return httpx2.AsyncClient(transport=httpx2.AsyncHTTPTransport(verify=verify), follow_redirects=True)
        # Anthropic's default client reads NO_PROXY itself, and fails on `[::1]`.
        return httpx2.AsyncClient(follow_redirects=True)
    except (ValueError, httpx2.InvalidURL):
        # The error quotes the address, which may hold a password.
        names = ", ".join(sorted(name for name in os.environ if name.lower().endswith("_proxy")))
        raise SetupError(
            f"The proxy settings cannot be used. Check {names or 'those of your system'}.\n"
            "Write a proxy as http://HOST:PORT or socks5://HOST:PORT, and NO_PROXY as a list of hosts."
        ) from None
    except OSError as error:
        raise SetupError(f"Cannot load the certificates ({error}). Correct SSL_CERT_FILE, or unset it.") from None


def _options(endpoint: Endpoint, settings: Settings, suffix: str = "") -> dict[str, Any]:
    """What every client takes. `suffix` is a pattern for an end of the address that is added later."""
    import httpx2

    address = urlsplit(endpoint.url)
    path = re.sub(f"({suffix})/*$", "", address.path)
    return {
        # The SDKs would append their paths to the query.
        "base_url": address._replace(path=path, query="", fragment="").geturl() or None,
        "default_query": dict(parse_qsl(address.query, keep_blank_values=True)),
        "http_client": http_client(endpoint.url),
        "max_retries": 0,  # Retries are the gateway's job.
        "timeout": httpx2.Timeout(settings.request_timeout, connect=_CONNECT_SECONDS),
    }


def _variable(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not re.fullmatch(r"[\w.:-]*", value, re.ASCII):
        raise SetupError(f"{name} holds a character that it cannot have. Copy its value again.")
    return value


def _anthropic(endpoint: Endpoint, settings: Settings) -> object:
    import anthropic

    options = _options(endpoint, settings, "/v1")
    options["auth_token" if endpoint.key_source.endswith("TOKEN") else "api_key"] = endpoint.key or "none"
    if workspace := _variable("ANTHROPIC_WORKSPACE_ID"):
        options["default_headers"] = {"anthropic-workspace-id": workspace}
    return anthropic.AsyncAnthropic(**options)


def _bedrock(endpoint: Endpoint, settings: Settings) -> object:
    extras.require("bedrock", endpoint.name)
    import anthropic
    from botocore.exceptions import BotoCoreError

    options = _options(endpoint, settings)
    try:
        client = anthropic.AsyncAnthropicBedrock(api_key=endpoint.key or None, **options)
    except ValueError:
        raise SetupError(f"{endpoint.name} needs a region. Set AWS_REGION, such as us-east-1.") from None
    except BotoCoreError as error:
        raise SetupError(f"Cannot read your AWS settings: {error}. Check AWS_PROFILE and ~/.aws/config.") from None
    client.api_key = client.api_key or None  # The SDK would send an empty variable as the token.
    return client


def _vertex(endpoint: Endpoint, settings: Settings) -> object:
    extras.require("vertex", endpoint.name)
    region, project = _variable("CLOUD_ML_REGION"), _variable("ANTHROPIC_VERTEX_PROJECT_ID")
    if not (region and project):
        missing = "ANTHROPIC_VERTEX_PROJECT_ID" if region else "CLOUD_ML_REGION, such as global"
        raise SetupError(f"{endpoint.name} needs a region and a project. Set {missing}.")
    import anthropic

    return anthropic.AsyncAnthropicVertex(
        region=region, project_id=project, access_token=endpoint.key or None, **_options(endpoint, settings)
    )


def _foundry(endpoint: Endpoint, settings: Settings) -> object:
    import anthropic

    options = _options(endpoint, settings, "/v1(/messages)?")
    client: object = anthropic.AsyncAnthropicFoundry(api_key=endpoint.key, **options)
    return client


def _openai(endpoint: Endpoint, settings: Settings) -> object:
    return _openai_client(endpoint, _options(endpoint, settings))


def _azure(endpoint: Endpoint, settings: Settings) -> object:
    """Azure's v1 API takes the plain client, with a key or an Entra token, and no version."""
    # The portal shows a deployment's address with a route and a version.
    options = _options(endpoint, settings, "(/openai(/v1)?(/responses|/chat/completions|/deployments/.*)?)?")
    options["base_url"] += "/openai/v1"
    options["default_query"].pop("api-version", None)
    return _openai_client(endpoint, options)


def _openai_client(endpoint: Endpoint, options: dict[str, Any]) -> object:
    import openai

    key = endpoint.key or "none"  # The SDK refuses to start without one.
    if endpoint.provider != "openai" and endpoint.url != os.environ.get("OPENAI_BASE_URL"):
        # The SDK would send the headers of the OPENAI_* variables, which may hold a key, to any server.
        custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")]
        names = ["OpenAI-Organization", "OpenAI-Project", *(n for n in custom if n.lower() not in _NEEDED_HEADERS)]
        options["default_headers"] = dict.fromkeys(names, openai.omit) | {"Authorization": f"Bearer {key}"}
    return openai.AsyncOpenAI(api_key=key, **options)


CLIENTS: dict[str, Callable[[Endpoint, Settings], object]] = {
    "anthropic": _anthropic,
    "bedrock": _bedrock,
    "vertex": _vertex,
    "foundry": _foundry,
    "openai": _openai,
    "azure": _azure,
}
ADAPTERS = {
    "messages": "council.providers.anthropic_messages:AnthropicMessages",
    "responses": "council.providers.openai_responses:OpenAIResponses",
    "chat": "council.providers.chat_completions:ChatCompletions",
}


def open_model(endpoint: Endpoint, settings: Settings) -> Model:
    # The SDKs name the platform in each request. Finding it runs a program, which can be done while they load.
    threading.Thread(target=platform.platform, daemon=True).start()
    client = CLIENTS[endpoint.row.client](endpoint, settings)
    model: Model = resolve_name(ADAPTERS[endpoint.row.wire])(client, endpoint, settings)
    return model
