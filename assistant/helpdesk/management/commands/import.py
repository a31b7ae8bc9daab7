from argparse import ArgumentTypeError
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from assistant.helpdesk.actions import imports
from assistant.helpdesk.importing import layouts, reading, sheets
from assistant.helpdesk.importing.batch import ANY_HEADER, RefusedError, check_size
from assistant.helpdesk.importing.values import DateOrder
from assistant.tools.tool import Json
from project.core.migrating import prepare_database
from project.core.text import printable, storable

FIELDS = ", ".join([*layouts.FIELDS, layouts.KEEP, layouts.IGNORE])
CLEAR_LINE = "\r\x1b[K"


class Command(BaseCommand):
    help = "Imports orders, invoices, customers and help articles: all, or nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "sources", nargs="+", metavar="FILE", help="or a folder, a zip or a help centre's URL"
        )
        parser.add_argument("--preview", action="store_true", help="show it, but change nothing")
        parser.add_argument(
            "--dates", choices=DateOrder.values, default="", help="how to read 01/02/2025"
        )
        parser.add_argument(
            "--encoding", choices=sheets.ENCODINGS, default="", help="of tables that are not UTF-8"
        )
        parser.add_argument("--public", action="store_true", help="let visitors read the articles")
        parser.add_argument(
            "--retire", action="store_true", help="remove the articles that are gone from the URL"
        )
        parser.add_argument(
            "--map",
            action="append",
            type=_choice,
            default=[],
            dest="choices",
            metavar="COLUMN=FIELD",
            help=f"what a column is, which is remembered for its header: {FIELDS}",
        )

    def handle(
        self,
        *args: Any,
        sources: list[str],
        preview: bool,
        dates: str,
        encoding: str,
        public: bool,
        retire: bool,
        choices: list[tuple[str, str]],
        **_: Any,
    ) -> None:
        if retire and not any(map(_is_address, sources)):
            raise CommandError("--retire needs a help centre's URL.")
        prepare_database(migrate=False)
        action = imports.preview if preview else imports.import_files
        try:
            report = action(
                _opened(sources),
                actor=None,
                date_order=dates,
                encoding=encoding,
                makes_public=public,
                retires=retire,
                mappings={ANY_HEADER: dict(choices)},
                progress=self._show_progress,
            )
        except OSError as error:
            raise CommandError(f"Cannot read {error.filename}: {error.strerror}.") from None
        except RefusedError as error:
            lines = ["Nothing was imported.", *map(printable, [*error.problems, *_hints(error)])]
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


def _choice(text: str) -> tuple[str, str]:
    heading, _, name = text.rpartition("=")
    if not (heading and (field := layouts.field_named(name))):
        raise ArgumentTypeError(f"write COLUMN=FIELD, where FIELD is one of: {FIELDS}")
    return " ".join(heading.split()).casefold(), field


def _hints(error: RefusedError) -> Iterator[str]:
    for table in error.tables:
        unread = [column["heading"] for column in table["columns"] if not column["read_as"]]
        if table["needs_mapping"] and unread:
            yield f"{table['source']} has these other columns: {', '.join(unread)}."
    if error.needs_mapping:
        yield f'Say what a column is with --map "COLUMN=FIELD". The fields are: {FIELDS}.'


def _is_address(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def _opened(sources: list[str]) -> list[reading.Source]:
    paths = dict.fromkeys(Path(source) for source in sources if not _is_address(source))
    files = [path for path in paths if not path.is_dir()]
    check_size(sum(path.stat().st_size for path in files))
    return [
        *((storable(str(path)), path.read_bytes()) for path in files),
        *filter(Path.is_dir, paths),
        *filter(_is_address, dict.fromkeys(sources)),
    ]
