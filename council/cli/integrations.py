"""Commands that connect council to other tools: `comment`, `action`, `init`, `mcp` and `doctor`."""

import sys
from typing import Annotated

from typer import Argument, Context, Option

from council.cli import options as o
from council.cli.console import say


def comment(
    pr: Annotated[int, Option(metavar="N", min=1, help="The pull request's number.")],
    run: o.RunName = None,
    repo: o.Repo = o.HERE,
) -> None:
    """Post a run's report on a pull request.

    Reads GITHUB_TOKEN, GITHUB_REPOSITORY and GITHUB_API_URL.
    """
    from council.cli.output import open_store
    from council.integrations.github.client import GitHub
    from council.integrations.github.comment import Thread

    report = open_store(repo).find(run).report()
    say(f"Posted {Thread(GitHub(say), pr).post(report)}")


def action(
    max_runs: Annotated[int, Option(help="The most runs for one pull request or issue.")] = 20,
    commands: Annotated[str, Option(help="The commands to take; `apply` is the other.")] = "debug followup review",
    repo: o.Repo = o.HERE,
) -> int:
    """Answer the GitHub event at GITHUB_EVENT_PATH. This is what action.yml runs."""
    import secrets

    from council.cli.watching import shown_progress
    from council.integrations.github.action import handle_event

    # The runner would obey a workflow command in a model's words.
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", file=sys.stderr, flush=True)
    with shown_progress() as listener:
        report = handle_event(repo, max_runs, commands, listener, say)
    print(f"::{resume}::", file=sys.stderr, flush=True)
    return 3 if report and report.ballots < 2 else 0


def init(
    target: Annotated[str, Argument(metavar="vscode|jetbrains|zed|github")],
    action: Annotated[str | None, Option(metavar="OWNER/REPO@REF", help="For github: where council is hosted.")] = None,
    repo: o.Repo = o.HERE,
) -> None:
    """Write an editor's tasks, or the GitHub workflow."""
    from council.checkout.location import find_checkout
    from council.integrations import editors
    from council.integrations.github import workflow

    if action:
        workflow.check_action(action)
    text = editors.template(target, action)
    _, place, next_step = editors.TARGETS[target]
    path = find_checkout(repo).root / place
    if target == "github" and action and workflow.point_at(path, action):
        say(f"{path} now uses {action}. The rest of it is as it was.")
    elif editors.create(path, text):
        say(f"Wrote {path}\n{next_step}")
    else:
        say(f"{path} exists, and is left as it is. Add this to it:")
        print(text, end="")


def mcp(
    context: Context,
    models: o.Models = None,
    base_url: o.BaseUrl = None,
    budget: o.Budget = None,
    test: o.Test = None,
    repo: o.Repo = o.HERE,
) -> None:
    """Serve council to a coding agent, over MCP on stdio."""
    from council.util import extras

    extras.require("mcp", "council mcp")
    from council.integrations.mcp_server import build

    build(repo, o.settings_in(context)).run()


def doctor(
    context: Context, models: o.Models = None, base_url: o.BaseUrl = None, yes: o.Yes = False, repo: o.Repo = o.HERE
) -> int:
    """Check git, keys, settings, the sandbox and the model."""
    import asyncio

    from council.cli.local import fetch_missing
    from council.integrations.doctor import check_setup
    from council.source.secrets import redacted
    from council.util.text import one_line

    async def report() -> int:
        status = 0
        async for finding in check_setup(repo, o.settings_in(context)):
            print(f"{finding.state:<8} {finding.subject:<9} {one_line(redacted(finding.text), 600)}", flush=True)
            status = 2 if finding.state == "problem" else status
        return status

    fetch_missing(models or [], yes)
    return asyncio.run(report())
