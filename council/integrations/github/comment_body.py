"""The text of the pull request's comment: verdict first, then the patch, then folded details."""

import base64
import textwrap
from dataclasses import dataclass
from typing import Any

from council.data.report import Report
from council.integrations.github.local_advice import page_for_github
from council.render import markdown
from council.render.blocks import Block, Code, Facts, Page, Section
from council.render.outline import View
from council.source.binary_patches import without_packed_secrets
from council.source.secrets import MASK, masked, masked_diff, redacted
from council.util.text import one_line, spelled_out

LIMIT = 58_000  # Of GitHub's 65,536. The rest is for the state, the earlier verdicts and a notice.
_BESIDE_THE_PATCH = 8_000
_OPEN_LIMIT = 8_000
_SHOWN_OPEN = ("Voting Summary", "Selected Solution")
_NOT_FOLDED = (*_SHOWN_OPEN, "Implementation", "Your Change", "The Council", "The Change as Reviewed")


@dataclass(frozen=True)
class Notes:
    """What the poster adds to a report, in Markdown."""

    # What was read, under the verdict.
    about: str = ""
    # How to have the patch committed. It is left out if the patch is cut.
    offer: str = ""
    next_step: str = ""
    # Where the whole report is.
    elsewhere: str = ""


def scrubbed(text: str) -> str:
    text = without_packed_secrets(text, "[redacted]")
    # Only near a key, since `masked_diff` would also spoil a patch to a lock file's checksums.
    mask = masked_diff if "PRIVATE KEY" in text else masked
    # A mask holds a digest, against which anyone could try passwords.
    return MASK.sub("[redacted]", mask(redacted(text)))


def _all_scrubbed(value: Any) -> Any:
    if isinstance(value, dict):
        return {scrubbed(key): _all_scrubbed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_all_scrubbed(item) for item in value]
    return scrubbed(value) if isinstance(value, str) else value


def publishable(report: Report) -> Report:
    """The report without secrets. A patch that this alters is marked, since it must no longer be applied."""
    result = Report.model_validate(_all_scrubbed(report.model_dump(mode="json")))
    for approach, original in zip(result.approaches, report.approaches, strict=True):
        approach.holds_secret |= approach.patch != original.patch
    return result


def comment_body(report: Report, notes: Notes | None = None, limit: int = LIMIT) -> str:
    report, notes = publishable(report), notes or Notes()
    page, whole = page_for_github(report), page_for_github(report, View(full=True))
    elsewhere = notes.elsewhere or f"`council show {report.run_id}`"
    cut = f"*Cut to fit. See {elsewhere}.*"
    # The patch has the first claim on the room, since a runner's record does not outlast the job.
    patch = _patch(report, notes.offer, elsewhere, limit - _BESIDE_THE_PATCH)
    closing = _fitted(list(page.closing), 3_000, cut)
    shown, after = _open_blocks(report, page, whole)
    parts = [
        f"### Debug council{' review' if report.review else ''}: {markdown.escape(page.verdict.text)}",
        notes.about,
    ]
    share = min((limit - size("".join([*parts, patch, notes.next_step, closing]))) // (len(shown) + 2), _OPEN_LIMIT)
    parts += [*(_fitted(blocks, share, cut) for blocks in shown), patch, _fitted(after, share // 2, cut)]
    parts.append(notes.next_step)
    folded = [section for section in whole.sections if section.title not in _NOT_FOLDED]
    folded += [
        Section(f"The patch of approach {approach.label}", [Code(report.agent(approach.selected_agent).diff)])
        for approach in report.approaches[1:4]
        if approach.patch
    ]
    for index, section in enumerate(folded):
        room = limit - size("\n\n".join([*parts, closing])) - 400 * (len(folded) - index)
        parts.append(markdown.folded(section.title, _fitted(section.blocks, room // 2, cut)))
    return "\n\n".join(filter(None, [*parts, closing]))


def _open_blocks(report: Report, page: Page, whole: Page) -> tuple[list[list[Block]], list[Block]]:
    """What stands unfolded before the patch, and after it."""
    if not report.review:
        shown = [page.opening, *(section.blocks for section in page.sections if section.title in _SHOWN_OPEN)]
        return shown, [block for block in page.sections[-1].blocks if isinstance(block, Facts)]
    council = [block for section in whole.sections if section.title == "The Council" for block in section.blocks]
    at = next((index for index, block in enumerate(council) if isinstance(block, Code)), len(council))
    return [page.opening, page.sections[0].blocks, council[:at]], council[at + 1 :]


def size(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _fitted(blocks: list[Block], room: int, cut: str) -> str:
    """Keeps as many whole blocks as fit, so that no fence or table is left open."""
    kept: list[str] = []
    for block in blocks:
        if isinstance(block, Facts):
            block = block._replace(rows=[(label, one_line(value, 1500)) for label, value in block.rows])
        text = markdown.block(block)
        if (room := room - size(text) - 2) < 0:
            return "\n\n".join([*kept, cut])
        kept.append(text)
    return "\n\n".join(kept)


def patch_blocks(report: Report) -> list[str]:
    """A publishable report's leading patch: the diff, and then a command if a browser would change its bytes."""
    if not report.approaches or not (patch := report.approaches[0].patch):
        return []
    author = report.agent(report.approaches[0].selected_agent)
    if report.review and author.fix_id == report.review.fix_id:
        return []
    shown = markdown.block(Code(author.diff))
    if report.approaches[0].holds_secret or (spelled_out(patch) == patch and "GIT binary patch\n" not in patch):
        return [shown]
    packed = "\n".join(textwrap.wrap(base64.b64encode(patch.encode()).decode(), 76))
    return [shown, markdown.fenced(f"base64 -d <<'END' | git apply\n{packed}\nEND", "sh")]


def patch_in(blocks: list[str]) -> str:
    """The exact patch that `patch_blocks` were made from."""
    lines = blocks[-1].split("\n")[1:-1]
    return base64.b64decode("".join(lines[1:-1])).decode() if blocks[1:] else "\n".join(lines) + "\n"


def _patch(report: Report, offer: str, elsewhere: str, room: int) -> str:
    if not (blocks := patch_blocks(report)):
        return ""
    shown, *command = blocks
    how = "To apply it, save it as `council.patch` and run `git apply council.patch` at the repository's root."
    if report.approaches[0].holds_secret:
        how = "**What looks like a secret is hidden in this patch**, so make the change by hand."
    elif command:
        how = "It has bytes that a browser would change, so apply it with this, at the repository's root:\n\n"
        how += command[0]
    if report.review:
        how = f"This patch is for the code without the change, and would take its place. {how}"
    if size(shown + how) <= room:
        return "\n\n".join(filter(None, [shown, how, offer]))
    start = markdown.block(Code(report.approaches[0].patch[:4000].rpartition("\n")[0]))
    start += "\n\n**This is only the start of the patch**"
    if command and size(start + how) <= room:
        return f"{start}. {how}"
    return f"{start}, which is too long for a comment. See {elsewhere}."
