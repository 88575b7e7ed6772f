"""From a model's name to the server that answers for it and the key that it takes."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from council.errors import NoKey, SetupError
from council.settings.agent_programs import offer_of_programs
from council.settings.model_names import likely_model
from council.settings.schema import Settings
from council.util.text import one_line


class Provider(NamedTuple):
    """A row of the table. `client` and `wire` name entries of the two tables in providers/clients.py."""

    key_variables: tuple[str, ...] = ()
    url_variable: str = ""
    url: str = ""
    default_model: str = ""
    needs_key: bool = False
    client: str = "openai"
    wire: Literal["messages", "responses", "chat"] = "chat"
    # Its name in genai-prices. None for a server that sends no bill.
    priced_as: str | None = None
    # Its client works out an address from a region, and can sign in without a key.
    is_regional: bool = False


PROVIDERS = {
    "anthropic": Provider(
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "ANTHROPIC_BASE_URL",
        "https://api.anthropic.com",
        "claude-opus-5-5",
        needs_key=True,
        client="anthropic",
        wire="messages",
        priced_as="anthropic",
    ),
    "openai": Provider(
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        "https://api.openai.com/v1",
        "gpt-6.2-sol",
        needs_key=True,
        wire="responses",
        priced_as="openai",
    ),
    "compat": Provider(("COUNCIL_API_KEY",), "OPENAI_BASE_URL"),
    "ollama": Provider(("OLLAMA_API_KEY",), url="http://localhost:11434/v1"),
    "openrouter": Provider(
        ("OPENROUTER_API_KEY",), url="https://openrouter.ai/api/v1", needs_key=True, priced_as="openrouter"
    ),
    "deepseek": Provider(
        ("DEEPSEEK_API_KEY",), url="https://api.deepseek.com/v1", needs_key=True, priced_as="deepseek"
    ),
    "gemini": Provider(
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        url="https://generativelanguage.googleapis.com/v1beta/openai",
        needs_key=True,
        priced_as="google",
    ),
    "bedrock": Provider(
        ("AWS_BEARER_TOKEN_BEDROCK",),
        "ANTHROPIC_BEDROCK_BASE_URL",
        client="bedrock",
        wire="messages",
        priced_as="aws",
        is_regional=True,
    ),
    "vertex": Provider(
        ("CLOUDSDK_AUTH_ACCESS_TOKEN",),
        "ANTHROPIC_VERTEX_BASE_URL",
        client="vertex",
        wire="messages",
        priced_as="google",
        is_regional=True,
    ),
    "foundry": Provider(
        ("ANTHROPIC_FOUNDRY_API_KEY",),
        "ANTHROPIC_FOUNDRY_BASE_URL",
        needs_key=True,
        client="foundry",
        wire="messages",
        priced_as="azure",
    ),
    "azure": Provider(
        ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        "AZURE_OPENAI_ENDPOINT",
        needs_key=True,
        client="azure",
        wire="responses",
        priced_as="azure",
    ),
    "claude-code": Provider(default_model="default"),
    "codex": Provider(default_model="gpt-6.2-sol"),
    "local": Provider(default_model="unsloth/Qwen3.5-9B-GGUF:Q4_K_M"),
    "replay": Provider(),
}
_RESOURCE_VARIABLES = {"foundry": "ANTHROPIC_FOUNDRY_RESOURCE", "azure": "AZURE_OPENAI_ENDPOINT"}
_KEY_CURES = (
    "ANTHROPIC_API_KEY or OPENAI_API_KEY,\n"
    "or run a model here with -m local, or on your own server with -m compat:NAME --base-url URL,\n"
    "or watch a recorded council, with no key: council demo"
)


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    url: str = ""
    key_source: str = ""
    key: str = field(default="", repr=False)
    context_window: int | None = None

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def plain_model(self) -> str:
        """The maker's name for the model, without a cloud's or a router's prefix, date and version."""
        if found := re.search(r"claude-[a-z\d.-]+", self.model.lower()):
            return re.sub(r"(-\d{8})?(-v\d+)?$", "", found[0]).replace(".", "-")
        return self.model.lower().rpartition("/")[2]

    @property
    def row(self) -> Provider:
        return PROVIDERS[self.provider]

    @property
    def key_variable(self) -> str:
        return next(iter(self.row.key_variables), "a key")

    @property
    def shown_url(self) -> str:
        return without_credentials(self.url)


def without_credentials(url: str) -> str:
    parts = urlsplit(url)
    query = urlencode([pair for pair in parse_qsl(parts.query) if pair[0] == "api-version"])  # The rest may be keys.
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query).geturl()


def provider_of(model: str) -> str:
    return model.partition(":")[0]


def _first_set(variables: tuple[str, ...]) -> str:
    return next((name for name in variables if os.environ.get(name, "").strip()), "")


def default_model() -> str | None:
    for name, provider in PROVIDERS.items():
        if provider.default_model and _first_set(provider.key_variables):
            return f"{name}:{provider.default_model}"
    return None


def no_key() -> NoKey:
    offer = offer_of_programs()
    return NoKey(f"No API key found. {offer}\nOr set {_KEY_CURES}" if offer else f"No API key found. Set {_KEY_CURES}")


def seat_endpoints(settings: Settings, urls: Mapping[str, str] | None = None) -> list[Endpoint]:
    if not settings.models:
        if settings.base_url:
            raise SetupError("--base-url needs a model to ask for. Add -m compat:NAME.")
        raise no_key()
    return [resolve(model, settings, urls) for model in settings.models]


def resolve(model: str, settings: Settings, urls: Mapping[str, str] | None = None) -> Endpoint:
    """`urls` are those of a saved run, by model, and come before everything else."""
    kind, _, name = model.partition(":")
    provider = PROVIDERS.get(kind)
    if provider is None or not (name := name or provider.default_model):
        example = likely_model(one_line(model, 60), {each: row.default_model for each, row in PROVIDERS.items()})
        raise SetupError(
            f"Unknown model '{one_line(model, 60)}'. Write PROVIDER:NAME, such as {example}.\n"
            f"The providers are {', '.join(PROVIDERS)}."
        )
    if not provider.url and not provider.url_variable:
        return Endpoint(kind, name)
    # Beside a compatible server, --base-url is that server's, and no other provider's key goes there.
    providers = {provider_of(other) for other in settings.named_models}
    given = settings.base_url if kind == "compat" or "compat" not in providers else None
    url = given or os.environ.get(provider.url_variable, "").strip() or _usual_url(kind)
    if (saved := (urls or {}).get(f"{kind}:{name}")) and saved != without_credentials(url):
        url = saved
    if url or not provider.is_regional:
        _check_url(url, model)
    paired = ("OPENAI_API_KEY",) if kind == "compat" and url == os.environ.get("OPENAI_BASE_URL") else ()
    source = _first_set(provider.key_variables + paired)
    if provider.needs_key and not source and (url == provider.url or not provider.url):
        raise SetupError(f"{model} needs a key. Set {provider.key_variables[0]}, or choose another model with -m.")
    key = os.environ.get(source, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise SetupError(f"{source} holds a character that no key has. Copy the key again.")
    return Endpoint(kind, name, url, source, key)


def _usual_url(kind: str) -> str:
    if kind == "ollama" and (host := os.environ.get("OLLAMA_HOST", "").strip().rstrip("/")):
        if "://" not in host:
            host = f"http://{host}" + ("" if re.search(r":\d+(/|$)", host) else ":11434")
        # The variable also tells the server where to listen, and "everywhere" is no address to call.
        return re.sub(r"//(0\.0\.0\.0|\[::\]|)(?=[:/]|$)", "//127.0.0.1", host, count=1) + "/v1"
    if kind == "foundry" and (resource := os.environ.get("ANTHROPIC_FOUNDRY_RESOURCE", "").strip()):
        return f"https://{resource}.services.ai.azure.com/anthropic"
    return PROVIDERS[kind].url


def _check_url(url: str, model: str) -> None:
    if not url and (variable := _RESOURCE_VARIABLES.get(provider_of(model))):
        raise SetupError(f"{model} needs to know your Azure resource. Set {variable}.")
    if not url:
        raise SetupError(f"{model} needs the server's address. Add --base-url, such as http://localhost:8080/v1.")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise SetupError(f"'{one_line(url, 80)}' is not a server's address. Write it like http://localhost:8080/v1.")
    names = [name for name, _ in parse_qsl(parts.query, keep_blank_values=True)]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise SetupError(f"The address names '{one_line(repeated, 40)}' twice, which the SDKs cannot send. Keep one.")
