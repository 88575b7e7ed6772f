"""Where a report goes, and what happens to its fix."""

import json
import os
import sys
from pathlib import Path

from council.cli.console import at_terminal, say
from council.cli.streams import OutputError
from council.data.report import Report
from council.errors import ApplyError, CouncilError, SetupError
from council.render import phrases
from council.render.blocks import Page
from council.render.formats import render
from council.render.outline import View, outline
from council.runs import journal
from council.runs.store import Store
from council.source.secrets import holds_key
from council.util.text import spelled_out

_SUFFIXES = {".md": "markdown", ".json": "json", ".html": "html", ".patch": "patch", ".diff": "patch"}


def open_store(repo: Path) -> Store:
    from council.checkout.location import find_checkout

    return recovered(Store(find_checkout(repo)))


def recovered(store: Store) -> Store:
    if outcome := journal.recover(store):
        say(outcome)
    return store


def _not_saved(report: Report, store: Store | None, apply: bool | None) -> CouncilError:
    can_resume = report.kind == "debug" and store and store.matching(report.run_id)
    again = f": council resume {report.run_id}" if can_resume else " the command again."
    cure = f"Mend what the report's last warning names, and then run{again}"
    if apply and report.has_winning_fix:
        return ApplyError(f"Not applied: the run could not be saved, so it could not be undone.\n{cure}")
    return SetupError(f"The run could not be saved.\n{cure}")


class Output:
    """Where a report goes. It is made before the run, so that a bad `-o` is refused before anything is spent."""

    def __init__(self, format: str | None, file: Path | None, full: bool = False) -> None:
        self.view = View(full)
        self._file = None if file == Path("-") else file
        self.format = format or _SUFFIXES.get(file.suffix if file else "", "terminal")
        if file and (file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK)):
            raise SetupError(f"Cannot write the report to {file}. Give -o a file in a folder that exists.")

    def write(self, text: str) -> None:
        if self._file is None:
            sys.stdout.write(text)
            sys.stdout.flush()
            return
        try:
            self._file.write_bytes(text.encode())
        except OSError as error:
            raise OutputError(f"Cannot write {self._file}: {error.strerror}. Give -o another file.") from None

    def present(self, page: Page, data: object) -> None:
        """For what is not a run's report: the page, or its data as JSON."""
        if self.format == "json":
            self.write(json.dumps(data, indent=2) + "\n")
        elif self.format == "markdown":
            from council.render.markdown import as_markdown

            self.write(as_markdown(page))
        else:
            self._present_as_text(page)

    def _present_as_text(self, page: Page) -> None:
        from council.render import terminal

        if self._file:
            self.write(terminal.as_text(page))
        elif (console := terminal.console_for(sys.stdout)).is_terminal:
            terminal.show(page, console)
        else:
            self.write(terminal.as_text(page, console.width, console.encoding))

    def show(self, report: Report) -> None:
        try:
            self._show(report)
        except OutputError:
            if report.saved:
                raise
            # There is no other copy, so it goes wherever it still can.
            if self._file:
                Output(self.format, None).show(report)
            else:
                say(render(report, self.format))
            raise

    def _show(self, report: Report) -> None:
        if self.format == "terminal":
            self.present(outline(report, self.view), None)
        elif self.format == "patch":
            self._show_patch(report)
        else:
            self.write(render(report, self.format, self.view))
        if self._file:
            say(f"{phrases.verdict(report)}. The report is in {self._file}")

    def _show_patch(self, report: Report) -> None:
        patch = render(report, "patch", self.view)
        if self._file or sys.stdout.isatty():
            self.write(patch if self._file else spelled_out(patch))
        else:
            # A patch is UTF-8, whatever the locale is.
            sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
            self.write(patch)
        if holds_key(patch):
            say("This patch holds a key, which its saved copy hides. `council apply` is exact.")
        if patch and report.review:
            say("This is the agents' fix, for the code without your change. To take it: council apply")
        if not patch:
            say(f"No fix won, so the patch is empty. See: council show {report.run_id}")
        if not self._file:
            say(phrases.verdict(report))

    def conclude(self, report: Report, store: Store | None, apply: bool | None) -> int:
        """Shows the report, applies its fix if that is wanted, and returns the exit status."""
        apply = False if report.review else apply  # The user's own change is replaced only by `council apply`.
        if report.baseline and not report.saved:
            self.show(report)
            raise _not_saved(report, store, apply)
        try:
            if store and apply:
                from council.runs.unattended import apply_winner

                report = apply_winner(store, report)
        except CouncilError:
            self.show(report)
            raise
        try:
            self.show(report)
        except OutputError:
            if report.applied:
                say(f"The fix is applied. To take it back: council undo {report.run_id}")
            if report.saved:
                say(f"The report is saved. To print it: council show {report.run_id}")
            raise
        if store and apply is None and report.approaches and sys.stdout.isatty():
            from council.cli.menu import Menu

            with at_terminal() as has_keyboard:
                report = Menu(report, store, self).run() if has_keyboard else report
        return report.exit_status

    def update(self, report: Report) -> None:
        """Keeps a report that was written to a file true, after its fix is applied."""
        if self._file:
            self.write(render(report, self.format, self.view))
