"""The one rule for what no tool may show, whether it is tracked, untracked or only in history."""

import re

_SECRET = re.compile(
    r"""(^|/)(
          \.git | [._]netrc | \.npmrc | \.pypirc | \.git-credentials | \.ssh
        | \.env(?![^/]*[._-](example|sample|template|dist)(/|$))[^/]*
        | id_(rsa|dsa|ecdsa|ed25519)(?![^/]*\.pub$)[^/]*
        | [^/]*\.(pem|key|ppk|p12|pfx)(?=[. ]*$)
        )[. ]*(/|$)""",
    re.I | re.X,
)
PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY")


def has_secret_name(path: str) -> bool:
    return bool(_SECRET.search(path))


def is_private_key(data: bytes) -> bool:
    """SSH keys go by any name, so the content counts too."""
    return bool(PRIVATE_KEY.match(data[:200].lstrip()))
