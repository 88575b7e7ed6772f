"""Turns a ballot's edits into exact changes of bytes, or says what is wrong with them."""

import os
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from council.checkout.masking import MaskedFile, adds_mask
from council.checkout.moves import origin_of
from council.checkout.splice import splice
from council.checkout.to_patch import write_patch
from council.checkout.tree import Checkout
from council.data.evidence import Script
from council.data.fix import Edit, FileChange, Fix
from council.errors import Refused
from council.source.encoding import Source, as_source, is_lfs_pointer
from council.source.secrets import masked
from council.source.soundness import check_edited
from council.util import limits
from council.util.text import spelled_out

_LARGE_DELETION = 30
_LONGEST_NAME, _LONGEST_PATH = 255, 1000
# Editing holds several copies of a file. Threads would gain no time at it, so seats take turns.
_EDITING = threading.Lock()


@dataclass
class Draft:
    """A file while edits are made to it. `text` is None while there is no such file."""

    path: str
    before: bytes | None = None
    source: Source = Source("")  # noqa: RUF009
    text: str | None = None
    mode: int | None = None
    new_mode: int | None = None
    # Of the deleted file that this new one takes the place of.
    moved_text: str | None = None

    def change(self) -> FileChange:
        if "\0" in (self.text or "") and "\0" not in self.source.text:
            raise Refused(f"A NUL character would make {self.path} a binary file. Use an escape sequence.")
        try:
            after = None if self.text is None else self.source.encode(self.text)
        except UnicodeEncodeError as error:
            raise Refused(
                f"{self.path} is in {self.source.encoding}, which cannot hold "
                f"{error.object[error.start]!a}. Use an escape sequence or other characters."
            ) from None
        return FileChange(path=self.path, before=self.before, after=after, mode=self.mode, new_mode=self.new_mode)


def open_draft(checkout: Checkout, path: str) -> Draft:
    """Opens a resolved path for editing, or says why a fix may not write there."""
    if spelled_out(path) != path or re.search(r"[\\\n\t]", path):
        raise Refused("The path holds a backslash or a control character.")
    if checkout.is_dependency(path) and checkout.is_ignored(path):
        raise Refused(f"{path} belongs to an installed dependency. Fix the project's own code.")
    target = checkout.root / path
    if not checkout.exists(path):
        if max(map(len, os.fsencode(path).split(b"/"))) > _LONGEST_NAME or len(os.fsencode(target)) > _LONGEST_PATH:
            raise Refused("The path is too long for a file system.")
        if any(name != name.strip() for name in path.split("/")):
            raise Refused("A name in the path begins or ends with a space.")
        if any(folder.as_posix() in checkout.files for folder in Path(path).parents):
            raise Refused(f"{path} cannot be created: a part of its path is a file.")
        if reason := checkout.why_left_out(path):
            raise Refused(reason)
        if checkout.is_ignored(path):
            raise Refused(f"{path} cannot be created: git ignores it.")
        return Draft(path)
    before = checkout.content(path)
    if (source := as_source(before, path)) is None or is_lfs_pointer(before):
        raise Refused(f"{path} is binary or a Git LFS pointer, and cannot be edited.")
    if source.encode(source.text) != before:
        raise Refused(f"{path} has bytes that {source.encoding} would not write back the same, so it cannot be edited.")
    return Draft(path, before, source, source.text, checkout.permissions(path))


def fix_from_edits(checkout: Checkout, edits: list[Edit]) -> Fix:
    if len(edits) > limits.EDITS or sum(len(edit.new or "") for edit in edits) > limits.PATCH_BYTES:
        raise Refused(f"A fix may have {limits.EDITS} edits and {limits.PATCH_BYTES:,} bytes at most.")
    with _EDITING:
        if (key := tuple(edits)) not in checkout.known_fixes:
            checkout.known_fixes[key] = _edited(checkout, edits)
        return checkout.known_fixes[key]


def _edited(checkout: Checkout, edits: list[Edit]) -> Fix:
    drafts: dict[str, Draft] = {}
    masked_files: dict[str, MaskedFile] = {}
    changes, notes = [], []
    for number, edit in enumerate(edits, 1):
        try:
            path = checkout.resolve(edit.path)
            if path not in drafts:
                draft = drafts[path] = open_draft(checkout, path)
                masked_files[path] = MaskedFile(path, draft.source.text)
                draft.text = draft.text and masked_files[path].shown
            if _make_edit(checkout, edit, drafts[path]):
                notes.append(f"An edit of {path} matched only when indentation was ignored.")
        except Refused as error:
            raise Refused(f"Edit {number} ({edit.path[:200]}): {error}") from None
    notes += _unmask(drafts, masked_files)
    notes += _carry_over_moves(list(drafts.values()))
    for path, draft in sorted(drafts.items()):
        change = draft.change()
        if change.before == change.after:
            continue
        if draft.text is not None:
            if any(other.startswith(path + "/") for other in drafts):
                raise Refused(f"{path} cannot be both a file and a folder.")
            before = draft.moved_text if draft.before is None else draft.source.text
            notes += check_edited(path, before, draft.text, partial(_text_of, checkout))
        changes.append(change)
    if not changes:
        raise Refused("The edits change nothing. A fix must change the code; otherwise use another verdict.")
    return make_fix(checkout, changes, notes)


def _unmask(drafts: dict[str, Draft], files: dict[str, MaskedFile]) -> list[str]:
    removed = {path: files[path].removed(draft.text or "") for path, draft in drafts.items()}
    free = {mask: secret for each in removed.values() for mask, secret in each.items()}
    for path, draft in drafts.items():
        draft.text = draft.text and files[path].unmasked(draft.text, free)
    return [f"It removes a secret from {path}." for path, draft in drafts.items() if removed[path] and draft.text]


def _carry_over_moves(drafts: list[Draft]) -> list[str]:
    """A moved file keeps its mode, and its very bytes if its text is the same."""
    deleted = {draft.path: draft for draft in drafts if draft.before is not None and draft.text is None}
    texts = {path: draft.source.text for path, draft in deleted.items()}
    scripts = [path for path, draft in deleted.items() if (draft.mode or 0) & 0o100]
    notes = []
    for draft in drafts:
        if draft.before is not None or draft.text is None:
            continue
        if origin := origin_of(draft.path, draft.text, texts):
            draft.mode, draft.moved_text = deleted[origin].mode, texts[origin]
            if draft.text == texts[origin].replace("\r\n", "\n"):
                draft.source, draft.text = deleted[origin].source, texts[origin]
        elif scripts and draft.text.startswith("#!"):
            notes.append(f"{scripts[0]} was executable, and {draft.path} is not.")
    return notes


def _text_of(checkout: Checkout, path: str) -> str:
    with suppress(Refused):
        if path in checkout.files:
            return checkout.content(checkout.resolve(path)).decode(errors="replace")
    return ""


def _make_edit(checkout: Checkout, edit: Edit, draft: Draft) -> bool:
    """Makes one edit, and says whether its indentation had to be ignored."""
    if draft.text is None and (edit.old or edit.delete):
        raise Refused(checkout.why_missing(draft.path))
    draft.source.check_addition(edit.new or "")
    if edit.delete:
        if checkout.is_link(Path(os.path.relpath(checkout.root / edit.path, checkout.root)).as_posix()):
            raise Refused("It is a link, and links cannot be deleted.")
        if edit.new or (edit.old and edit.old.split() != (draft.text or "").split()):
            raise Refused("`delete` removes the whole file. To remove lines, give `old` and an empty `new`.")
        draft.text = None
    elif edit.new is None:
        raise Refused("`new` is missing. To remove the text, give an empty `new`.")
    elif not edit.old:
        if draft.text:
            raise Refused("The file exists, and an empty `old` only creates one. Quote the text to replace.")
        draft.text = edit.new
    elif edit.old == edit.new:
        raise Refused("`old` and `new` are the same, so it changes nothing.")
    else:
        text = draft.text or ""
        # The user's report may have given the model a secret whole.
        draft.text, loose = splice(text, edit.old if edit.old in text else masked(edit.old), edit.new)
        return loose
    return False


def checked_script(checkout: Checkout, script: Script) -> Script:
    """A reproduction or a probe, with its path resolved. Its file must be one that a fix could create."""
    path = checkout.resolve(script.path)
    if open_draft(checkout, path).before is not None:
        raise Refused(f"{path} exists. The script must be a new file.")
    if not script.command.strip() or "\0" in script.command or len(script.command) > 2000:
        raise Refused("The script needs a short shell command that runs it.")
    if adds_mask("", f"{script.command}\n{script.content}"):
        raise Refused("The script holds a mask, which is not the secret. Use a made-up value, or read the real one.")
    check_edited(path, None, script.content, partial(_text_of, checkout))
    return script.model_copy(update={"path": path})


def make_fix(checkout: Checkout, changes: list[FileChange], notes: list[str]) -> Fix:
    patch, readable = write_patch(checkout, changes)
    notes = notes + [note for change in changes for note in _cautions(checkout, change)]
    return Fix(changes=changes, patch=patch, readable_patch=readable, notes=list(dict.fromkeys(notes)))


def _cautions(checkout: Checkout, change: FileChange) -> list[str]:
    notes = []
    lost = (change.before or b"").count(b"\n") - (change.after or b"").count(b"\n")
    if change.after is None:
        notes.append(f"It deletes {change.path}.")
    elif lost >= _LARGE_DELETION:
        notes.append(f"It removes {lost} more lines from {change.path} than it adds.")
    if prefix := checkout.tree.repository_of(change.path).prefix:
        notes.append(f"{change.path} lies in another repository, the submodule {prefix[:-1]}.")
    return notes
