"""Finds tokens of well-known forms."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

_ALNUM, _WORD, _BASE64 = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[A-Za-z0-9+/=]"
_GAP = "(\\\\?[\"']|[ \t])*"
# From a name to its value: as a key, a subscript, a variable with a type, or an argument before its default.
_IS = f"{_GAP}(] *|: *[A-Za-z]+ *)?(=>|:=|[:=]|, *[\"']){_GAP}"
_AWS_ID = "A[KS]IA[A-Z0-9]{16,}"
_PASSWORD = "[A-Za-z0-9%+=._~!*-][A-Za-z0-9%+=._~!*$^#-]{11,}"


class _Form(NamedTuple):
    secret: str
    before: str = ""
    after: str = ""
    # What git searches for, if the form spans lines.
    sign: str = ""


# git searches for these too, so they keep to what POSIX and Python read alike.
# Each begins with plain letters, which both find many times faster than a choice.
_FORMS = (
    _Form(f"gh[pousr]_{_ALNUM}{{30,}}"),
    _Form("github_pat_[A-Za-z0-9_]{30,}"),
    _Form(f"gl(pat|dt|rt|ptt|cbt)-{_WORD}{{20,}}([.][0-9a-z]{{2}}[.][0-9a-z]{{9}})?"),  # GitLab
    _Form(f"sk-((ant|proj|or|svcacct|admin)-{_WORD}{{20,}}|{_ALNUM}{{32,}})"),  # Model providers
    _Form(f"gsk_{_ALNUM}{{48,}}"),  # Groq
    _Form(f"xai-{_ALNUM}{{60,}}"),
    _Form(f"hf_{_ALNUM}{{34,}}"),  # Hugging Face
    _Form(_AWS_ID),
    _Form(f"{_BASE64}{{40}}", before=f"{_AWS_ID}[\"', \t:]+", after="([^A-Za-z0-9+/=]|$)"),
    _Form(f"{_BASE64}{{40,}}", before=f"ecret[_.-]?([Aa]ccess[_.-]?)?[Kk]ey{_IS}"),
    _Form(f"{_BASE64}{{40,}}", before=f"SECRET_(ACCESS_)?KEY{_IS}"),
    _Form(f"{_BASE64}{{40,}}", before=f"SECRET_ACCESS_KEY{_GAP}\r?\n[-+ ]*value:{_GAP}", sign="SECRET_ACCESS_KEY"),
    _Form(f"{_BASE64}{{100,}}", before=f"ession_?[Tt]oken{_IS}"),
    _Form(f"{_BASE64}{{100,}}", before=f"SESSION_TOKEN{_IS}"),
    _Form(f"{_BASE64}{{40,}}", before="AccountKey="),  # Azure
    _Form(f"{_BASE64}{{40,}}", before="SharedAccessKey="),
    _Form(f"AIza{_WORD}{{35,}}"),  # Google
    _Form(f"GOCSPX-{_WORD}{{28,}}"),
    _Form("ya29[.][A-Za-z0-9_.-]{30,}"),
    _Form(f"x(ox[abeprs]|app)-[0-9]{_WORD}{{20,}}"),  # Slack
    _Form("[A-Za-z0-9/]{40,}", before="hooks[.]slack[.]com/services/"),
    _Form(f"{_WORD}{{60,}}", before="discord(app)?[.]com/api/webhooks/[0-9]+/"),
    _Form(f"AA[E-H]{_WORD}{{32,}}", before=":"),  # Telegram
    _Form(f"sk_(live|test)_{_ALNUM}{{20,}}"),  # Stripe
    _Form(f"rk_(live|test)_{_ALNUM}{{20,}}"),
    _Form(f"whsec_{_BASE64}{{32,}}"),
    _Form(f"SG[.]{_WORD}{{22}}[.]{_WORD}{{43,}}"),  # SendGrid
    _Form(f"npm_{_ALNUM}{{36,}}"),
    _Form(f"pypi-AgE{_WORD}{{50,}}"),
    _Form(f"dckr_pat_{_WORD}{{27,}}"),  # Docker
    _Form("do[opr]_v1_[0-9a-f]{64,}"),  # DigitalOcean
    _Form("shp(at|ca|pa|ss)_[0-9a-f]{32,}"),  # Shopify
    _Form(f"hvs[.]{_WORD}{{90,}}"),  # Vault
    _Form("AGE-SECRET-KEY-1[A-Z0-9]{58,}"),
    _Form(f"eyJ{_WORD}{{10,250}}[.]eyJ{_WORD}{{10,}}[.]{_WORD}{{20,}}"),  # A signed JSON web token
    _Form(f"LS0tLS1CRUdJTiB(QUklW|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI){_BASE64}{{40,}}"),  # A private key, in base64 again
    # Shorter passwords in a URL are mostly examples.
    _Form(_PASSWORD, before="://[A-Za-z0-9%+._-]*:", after="@"),
    _Form(_PASSWORD, before=r":\\/\\/[A-Za-z0-9%+._-]*:", after="@"),
)
TOKEN_PATTERNS = tuple(form.sign or form.before + form.secret + form.after for form in _FORMS)
# An escape such as \n or %20 ends a word too, and so do a colour code and an option such as -p.
_END_OF_A_WORD = re.compile(
    r"(\A|[^A-Za-z0-9]|\\[nrt]|(%|\\x|\\u[0-9A-Fa-f]{2})[0-9A-Fa-f]{2}|\\[0-7]{1,3}|\[[0-9;]*[mK]|\s-[A-Za-z])\Z"
)
_LONGEST_ESCAPE = 40


@cache
def _patterns() -> list[re.Pattern[str]]:
    return [re.compile(f"{form.before}(?P<secret>{form.secret}){form.after}") for form in _FORMS]


def token_spans(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _patterns():
        for found in pattern.finditer(text):
            start = found.start("secret")
            if _END_OF_A_WORD.search(text, max(start - _LONGEST_ESCAPE, 0), start):
                yield found.span("secret")
