from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from assistant.helpdesk.actions import imports
from assistant.helpdesk.importing import articles, reading
from assistant.helpdesk.importing.batch import RefusedError
from assistant.helpdesk.importing.values import DateOrder
from assistant.tools.tool import Json
from project.core.database import prepare_database
from project.core.text import printable

SUFFIXES = (".csv", ".tsv", ".xlsx", *articles.SUFFIXES)
CLEAR_LINE = "\r\x1b[K"


class Command(BaseCommand):
    help = "Imports orders and invoices (CSV, xlsx) and help articles (Markdown): all, or nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="FILE", help="or a folder")
        parser.add_argument("--preview", action="store_true", help="show it, but change nothing")
        parser.add_argument(
            "--dates", choices=DateOrder.values, default="", help="how to read 01/02/2025"
        )

    def handle(self, *args: Any, paths: list[Path], preview: bool, dates: str, **_: Any) -> None:
        prepare_database(migrate=False)
        action = imports.preview if preview else imports.import_files
        try:
            found = list(dict.fromkeys(_files(paths)))
            reading.check_size(sum(path.stat().st_size for path in found))
            files = [(str(path), path.read_bytes()) for path in found]
            report = action(files, actor=None, date_order=dates, progress=self._show_progress)
        except OSError as error:
            raise CommandError(f"Cannot read {error.filename}: {error.strerror}.") from None
        except RefusedError as error:
            lines = ["Nothing was imported.", *map(printable, error.problems)]
            raise CommandError("\n".join(lines)) from None
        finally:
            self._show_status("")
        self._print(report, is_preview=preview)

    def _print(self, report: Json, *, is_preview: bool) -> None:
        for section in report["sections"]:
            counts = "{title}: {added:,} new, {changed:,} changed, {unchanged:,} unchanged."
            self.stdout.write(counts.format(**section))
            if is_preview:
                table = [section["headings"], *section["rows"]]
                widths = [max(map(len, column)) for column in zip(*table, strict=True)]
                for row in table:
                    line = "  ".join(map(str.ljust, row, widths))
                    self.stdout.write(f"  {printable(line).rstrip()}")
        for note in report["notes"]:
            self.stdout.write(printable(note))
        if is_preview:
            self.stdout.write("This was a preview: nothing was changed.")

    def _show_progress(self, doing: str, done: int, total: int | None) -> None:
        self._show_status(f"{doing}: {done:,}" + (f" of {total:,}" if total else ""))

    def _show_status(self, text: str) -> None:
        if self.stderr.isatty():
            self.stderr.write(CLEAR_LINE + text, style_func=str, ending="")
            self.stderr.flush()


def _files(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for inside in sorted(path.rglob("*")):
            # Editors and systems leave hidden files and lock files about.
            is_stray = any(part.startswith((".", "~$")) for part in inside.relative_to(path).parts)
            if inside.suffix.lower() in SUFFIXES and not is_stray:
                yield inside
