"""What agents may read besides the checkout: attachments, and other checkouts. Only the caller can name them."""

import itertools
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from council.checkout.location import Location, find_checkout
from council.errors import SetupError
from council.runs.attachments import Attachment
from council.runs.record import Run
from council.util.text import one_line

Paths = Sequence[str | os.PathLike[str]]
# In a mapping, the keys are names, and a string is the text itself.
Attach = Paths | Mapping[str, str | os.PathLike[str]]
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Materials:
    attachments: list[Attachment] = field(default_factory=list)
    # The root of each other checkout, by the name that agents know it by.
    also: dict[str, Path] = field(default_factory=dict)

    @property
    def attachment_names(self) -> list[str]:
        return [each.name for each in self.attachments]


def given_materials(location: Location, attach: Attach = (), also: Paths = ()) -> Materials:
    if isinstance(attach, str | os.PathLike) or isinstance(also, str | os.PathLike):
        raise SetupError('`attach` and `also` take lists of paths, such as attach=["server.log"].')
    if isinstance(attach, Mapping):
        given = [Attachment(name, each if isinstance(each, str) else Path(each)) for name, each in attach.items()]
    else:
        given = [Attachment(path.name, path) for path in dict.fromkeys(map(Path, attach))]
    materials = Materials()
    for attachment in given:
        name = _free_name(attachment.name, materials.attachment_names, location.root / "attachments")
        materials.attachments.append(attachment._replace(name=name))
        materials.attachments[-1].check()
    for root in dict.fromkeys(_root_of(Path(folder)) for folder in also):
        if root == location.root:
            raise SetupError(f"--also names {root}, which the agents read already. Name another checkout, or none.")
        materials.also[_free_name(root.name, materials.also, location.root / "also")] = root
    return materials


def saved_materials(run: Run, warnings: list[str]) -> Materials:
    """The run's own copy of each attachment, and the other checkouts as they are today."""
    header = run.header
    attachments = [name for name in header.attachments if (run.attachments / name).is_file()]
    also = {name: root for name, root in header.also.items() if (root / ".git").exists()}
    gone = [f"attachments/{name}" for name in header.attachments if name not in attachments]
    gone += [str(root) for name, root in header.also.items() if name not in also]
    warnings += [f"{each} is gone, so the agents can no longer read it." for each in gone]
    return Materials([Attachment(name, run.attachments / name, is_kept=True) for name in attachments], also)


def _root_of(folder: Path) -> Path:
    try:
        return find_checkout(folder).root
    except SetupError as error:
        cause = str(error).partition("\n")[0].partition(" Give --repo")[0]
        raise SetupError(f"Cannot use --also: {one_line(cause, 400)} Give it the path of a git checkout.") from None


def _free_name(wish: str, taken: Collection[str], namesakes: Path) -> str:
    """A plain name, which hides neither another of its kind nor a path of the checkout."""
    name = re.sub(r"[^\w.-]+", "_", wish)[-_LONGEST_NAME:].lstrip(".") or "unnamed"
    names = itertools.chain([name], (f"{number}-{name}" for number in itertools.count(2)))
    used = {each.casefold() for each in taken}
    return next(each for each in names if each.casefold() not in used and not os.path.lexists(namesakes / each))
