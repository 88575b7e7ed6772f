"""Each cloud's own client, with a dummy token, against the loopback server."""

import anthropic
import pytest
from botocore.exceptions import TokenRetrievalError
from google.auth.exceptions import DefaultCredentialsError

from council import CouncilError
from council.data.usage import Usage
from council.providers.failures import Failure, classify, translated
from council.providers.gateway import explain
from council.providers.prices import Price
from council.settings import Settings
from council.settings.endpoints import Endpoint, resolve
from tests.support.script import Status, council, fix, read

BEDROCK, VERTEX = "bedrock:global.anthropic.claude-opus-5-5", "vertex:claude-opus-5-5"


@pytest.fixture(autouse=True)
def clouds(isolated, monkeypatch, server):
    variables = {
        "ANTHROPIC_API_KEY": "not-for-a-cloud",
        "OPENAI_API_KEY": "not-for-a-cloud",
        "AWS_REGION": "us-east-1",
        "AWS_BEARER_TOKEN_BEDROCK": "dummy-bedrock",
        "ANTHROPIC_BEDROCK_BASE_URL": server.address,
        "CLOUD_ML_REGION": "global",
        "ANTHROPIC_VERTEX_PROJECT_ID": "project",
        "CLOUDSDK_AUTH_ACCESS_TOKEN": "dummy-vertex",
        "ANTHROPIC_VERTEX_BASE_URL": server.url,
        "ANTHROPIC_FOUNDRY_API_KEY": "dummy-foundry",
        "ANTHROPIC_FOUNDRY_BASE_URL": server.address + "/anthropic/",
        "AZURE_OPENAI_API_KEY": "dummy-azure",
        "AZURE_OPENAI_ENDPOINT": server.address + "/",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        (BEDROCK, "/model/global.anthropic.claude-opus-5-5/"),
        ("bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0", "/model/us."),
        (VERTEX, "/v1/projects/project/locations/global/"),
        ("vertex:claude-haiku-4-5@20251001", "/v1/projects/"),
        ("foundry:claude-sonnet-5-6", "/anthropic/v1/messages"),
        ("azure:gpt-6.2-sol", "/openai/v1/responses"),
    ],
)
async def test_a_council_runs_thinks_and_is_priced(convene, server, name, path):
    server.script = council([read(), fix()])
    report = await convene(model=name, base_url=None)
    assert (report.ballots, report.usage.tokens) == (3, server.billed)
    assert report.usage.cost_usd > 0
    asked = server.requests[-1]
    assert asked.path.startswith(path)
    assert asked.body.keys() & {"thinking", "reasoning"}
    assert f"dummy-{name.partition(':')[0]}" in str(asked.headers)
    assert "not-for-a-cloud" not in str(asked.headers)


@pytest.mark.parametrize(
    "route",
    [
        "/openai/v1/",
        "/openai/v1/responses",
        "/openai/responses?api-version=2025-04-01-preview",
        "/openai/deployments/ours/chat/completions?api-version=2025-01-01-preview",
    ],
)
async def test_azure_takes_an_address_as_its_portal_shows_it(convene, server, route):
    assert (await convene(model="azure:ours", base_url=server.address + route)).ballots == 3
    assert server.requests[0].path == "/openai/v1/responses"


@pytest.mark.parametrize(
    ("name", "dollars"), [("claude-opus-5-5", 4.4), ("claude-opus-5-6", 4.4), ("claude-sonnet-4@20250514", 3)]
)
def test_a_region_of_vertex_costs_more_from_sonnet_4_5_on(monkeypatch, name, dollars):
    monkeypatch.setenv("CLOUD_ML_REGION", "europe-west1")
    assert Price(Endpoint("vertex", name)).cost(Usage(input_tokens=1000)) == pytest.approx(dollars / 1000)


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (403, {"Message": "its words"}, "bad_key"),
        (200, {"error": {"type": "validationException", "message": "its words"}}, "rejected"),
        (200, {"error": {"type": "modelStreamErrorException", "message": "its words"}}, "transient"),
    ],
)
def test_bedrocks_own_errors_are_read(status, body, kind):
    failure = classify(status, body)
    assert (failure.kind, failure.detail) == (kind, "its words")


async def test_bedrock_signs_with_aws_keys(convene, server, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy-id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    assert (await convene(model=BEDROCK, base_url=None)).ballots == 3
    assert "Credential=dummy-id/" in server.requests[0].headers["authorization"]


@pytest.mark.parametrize(
    ("provider", "name", "dollars"),
    [
        ("bedrock", "global.anthropic.claude-opus-5-6", 4),
        ("bedrock", "us.anthropic.claude-opus-5-6", 4.4),
        ("bedrock", "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-5-5", 4.4),
        ("vertex", "claude-haiku-4-5@20251001", 1),
        ("foundry", "team-claude-opus-5-5", 4),
        ("azure", "our-deployment", None),
    ],
)
def test_the_price_is_found_from_the_name(provider, name, dollars):
    cost = Price(Endpoint(provider, name)).cost(Usage(input_tokens=1000))
    assert cost == (dollars and pytest.approx(dollars / 1000))


@pytest.mark.parametrize(
    ("name", "variable"),
    [
        (BEDROCK, "AWS_REGION"),
        (VERTEX, "CLOUD_ML_REGION"),
        (VERTEX, "ANTHROPIC_VERTEX_PROJECT_ID"),
        ("foundry:a", "ANTHROPIC_FOUNDRY_API_KEY"),
        ("azure:a", "AZURE_OPENAI_API_KEY"),
        ("azure:a", "AZURE_OPENAI_ENDPOINT"),
    ],
)
async def test_a_missing_variable_is_named(convene, server, monkeypatch, name, variable):
    monkeypatch.delenv(variable)
    with pytest.raises(CouncilError, match=f"Set {variable}"):
        await convene(model=name, base_url=None)
    assert not server.requests


@pytest.mark.parametrize("name", [BEDROCK, VERTEX])
async def test_a_missing_extra_is_a_setup_error(convene, monkeypatch, name):
    monkeypatch.setattr("council.util.extras.find_spec", lambda module: None)
    with pytest.raises(CouncilError, match=f'needs the extra "{name.partition(":")[0]}"'):
        await convene(model=name, base_url=None)


async def test_an_id_that_bedrock_does_not_serve_ends_the_run(convene, server):
    server.script = lambda asked: Status(400, "The provided model identifier is invalid.")
    with pytest.raises(CouncilError, match="does not know the model"):
        await convene(model=BEDROCK, base_url=None)


def test_an_address_comes_from_the_resource_or_is_left_to_the_region(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_FOUNDRY_BASE_URL")
    monkeypatch.delenv("ANTHROPIC_BEDROCK_BASE_URL")
    monkeypatch.setenv("ANTHROPIC_FOUNDRY_RESOURCE", "ours")
    assert resolve("foundry:a", Settings()).url == "https://ours.services.ai.azure.com/anthropic"
    assert resolve(BEDROCK, Settings()).url == ""


@pytest.mark.parametrize(
    ("provider", "error", "cure"),
    [
        ("bedrock", RuntimeError("Could not resolve AWS credentials from session"), "aws sso login"),
        ("bedrock", TokenRetrievalError(provider="sso", error_msg="expired"), "aws sso login"),
        ("vertex", DefaultCredentialsError("not found"), "gcloud auth"),
    ],
)
def test_a_failed_login_is_not_retried_and_has_a_cure(provider, error, cure):
    with pytest.raises(Failure) as caught, translated(anthropic):
        raise error
    assert caught.value.kind == "bad_key"
    assert cure in explain(caught.value, Endpoint(provider, "a"))
