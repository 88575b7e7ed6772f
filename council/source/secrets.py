"""Which files and values are secret."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from functools import cache

from council.source.key_blocks import KEY_HEADER, headless_key_spans, key_spans
from council.source.tokens import TOKEN_PATTERNS, token_spans
from council.util import limits

MASK = re.compile(r"\[council-masked:[0-9a-f]{8}\]")
# For `git grep`: some line matches one of these in every text that `masked` changes.
SIGNS_OF_A_SECRET = (KEY_HEADER, *TOKEN_PATTERNS)

# Every path of a large checkout is tried, so these begin with a plain character, which is quick to find.
_SECRET_PLACE = re.compile(
    r"""/(?:
          \.(?: git | netrc | npmrc | pypirc | git-credentials | ssh | gnupg
              | pgpass | my(login)?\.cnf | htpasswd | vault-token | s3cfg | boto | dockercfg
              | (aws|cargo|gem)/credentials(\.toml)? | aws/(sso|cli)/cache | docker/config\.json | kube/config
              | config/(gcloud|gh/hosts\.yml) | streamlit/secrets\.toml | terraformrc
              | azure/(accessTokens\.json|msal_token_cache\.\w+)
              | (pgpass|netrc)[._-](?!example|sample|template|dist)\w+$
              | env(?![^/]*[._-](example|sample|template|dist)(/|$))[^/]* )
        | _netrc | pgpass(\.conf|$) | credentials\.tfrc\.json
        | id_(rsa|dsa|ecdsa|ed25519)(?![^/]*\.pub$)[^/]*
        | (?=[^/]*\.env$)(?![^/]*(example|sample|template))[^/]*
        )[. ]*(/|$)""",
    re.I | re.X,
)
_SECRET_SUFFIX = re.compile(
    r"\.(pem|key|ppk|p8|p12|pfx|jks|keystore|keytab|kdbx|tfstate((\.\d+)?\.backup)?)[. ]*$", re.I
)
_BACKUP = re.compile(r"(\.(bak|backup|old|orig|save)(\.?\d+)?|~)$", re.I)
_KEY_FILE = re.compile(rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File-\d")
_TERRAFORM_STATE = re.compile(
    rb'\{[^{]*("terraform_version":[^{]*"lineage":|"lineage": ?"[0-9a-f-]{36}",\s*"outputs":)'  # Or with sorted keys.
)
_KUBECONFIG_START = re.compile(rb"((#.*|---\r?|\r?)\n)*+(apiVersion|kind|clusters|contexts|current-context|users):")
_KUBECONFIG = re.compile(rb"^kind: Config\r?$", re.M)
_KUBECONFIG_LOGIN = re.compile(rb"^ +(client-key-data|token|password): ", re.M)
_JSON_LOGIN = re.compile(rb'"(private_key|refresh_token|client_secret|clientSecret|auths|kty)"')
_KEY_NAME = re.compile(r"(API_?KEY|TOKEN|CUSTOM_HEADERS)$", re.I)
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSW(OR)?D|CREDENTIALS?)(_|$)", re.I)
_SHORTEST_SECRET = 12


def has_secret_name(path: str) -> bool:
    return _is_secret_name(path) or bool(_BACKUP.search(path) and _is_secret_name(_BACKUP.sub("", path)))


def _is_secret_name(path: str) -> bool:
    return bool(_SECRET_PLACE.search("/" + path) or _SECRET_SUFFIX.search(path))


def is_private_key(data: bytes) -> bool:
    """Whether the whole file is a key or a like credential. These go by any name, so the content counts too."""
    start = data[:1000].removeprefix(b"\xef\xbb\xbf").lstrip()
    if _KEY_FILE.match(start) or _TERRAFORM_STATE.match(start):
        return True
    if len(data) > limits.KEY_BYTES:
        return False
    if start.startswith(b"{"):
        return bool(_JSON_LOGIN.search(data)) and _is_json_login(data)
    return bool(_KUBECONFIG_START.match(start) and _KUBECONFIG.search(data) and _KUBECONFIG_LOGIN.search(data))


def _is_json_login(data: bytes) -> bool:
    """Only the outer keys count: a file of settings with a login somewhere in it is masked, and stays editable."""
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError):
        return False
    oauth_client = fields.get("installed") or fields.get("web")
    return (
        (fields.get("type") == "service_account" and "private_key" in fields)
        or (fields.get("type") == "authorized_user" and "refresh_token" in fields)
        or (isinstance(oauth_client, dict) and "client_secret" in oauth_client)
        or {"clientSecret", "tenantId", "subscriptionId"} <= fields.keys()  # Azure
        or (isinstance(fields.get("auths"), dict) and b'"auth"' in data)  # Docker
        or {"kty", "d"} <= fields.keys()  # A JSON web key
    )


def masked(text: str) -> str:
    """Puts a mask in place of each token of a well-known form, and of each line of a private key.

    No line is added or lost. Mask a text before cutting it, since a part of a secret is not recognised.
    """
    return _with_masks(text, _secret_spans(text))


def masked_diff(diff: str) -> str:
    """As `masked`, for a diff without its files: a hunk may begin in the middle of a key."""
    diff = masked(diff)
    return _with_masks(diff, _merged(headless_key_spans(diff)))


def secrets_in(text: str) -> list[str]:
    return [text[start:end] for start, end in _secret_spans(text)]


def mask_of(secret: str) -> str:
    """The same in every run, so that an edit can quote it even after a resume."""
    return f"[council-masked:{hashlib.sha256(secret.encode()).hexdigest()[:8]}]"


def _secret_spans(text: str) -> list[tuple[int, int]]:
    return _merged([*token_spans(text), *key_spans(text)])


def _merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def _with_masks(text: str, spans: list[tuple[int, int]]) -> str:
    parts, done = [], 0
    for start, end in spans:
        parts += [text[done:start], mask_of(text[start:end])]
        done = end
    return "".join([*parts, text[done:]])


def redacted(text: str) -> str:
    """Replaces the value of each key or token in the environment with its variable's name."""
    for name in filter(_may_name_a_secret, os.environ):
        value = os.environ.get(name, "")
        if len(value) < _SHORTEST_SECRET or value.startswith(("/", "~")):
            continue
        # A plain word, as in CACHE_KEY=customer_portal, may well stand in the user's code too.
        if _KEY_NAME.search(name) or not re.fullmatch(r"[a-z_.-]+", value):
            text = text.replace(value.strip(), f"[{name}]")
    return text


@cache
def _may_name_a_secret(variable: str) -> bool:
    return bool(_KEY_NAME.search(variable) or _SECRET_NAME.search(variable))


def holds_key(text: str) -> bool:
    """Whether `redacted` would change the text, or already has."""
    return redacted(text) != text or any(
        f"[{name}]" in text and redacted(value) != value for name, value in os.environ.items()
    )
