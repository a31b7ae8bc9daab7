import io
import os
import re
import sys
import time
from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from project.audit import checkpoints, formats, keys, offsite
from project.audit.exports import export
from project.audit.verification import exported, live
from project.core.errors import ActionError, InvalidError
from project.core.migrating import prepare_database

PROGRESS_SECONDS = 2


def flag(name: str) -> str:
    return "--search" if name == "q" else f"--{name}"


def public_key(text: str) -> str:
    if not re.fullmatch("[0-9a-fA-F]{64}", text := text.strip()):
        raise ArgumentTypeError("give the 64 hexadecimal digits that `audit key` prints")
    return text


class Command(BaseCommand):
    help = "Verifies, signs or exports the audit record."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)

        verify = actions.add_parser("verify", help="Check the record, or an export of it.")
        verify.add_argument("file", nargs="?", type=Path, help="A full export. Needs no database.")
        verify.add_argument(
            "--public-key",
            type=public_key,
            action="append",
            default=[],
            help="A key to trust, in place of this installation's. Repeat it for several.",
        )
        verify.add_argument(
            "--checkpoints",
            type=Path,
            action="append",
            default=[],
            metavar="FILE",
            help="Copies of checkpoints, one on each line, that the record must agree with.",
        )

        actions.add_parser("checkpoint", help="Sign the record as it stands, and print that.")
        actions.add_parser("key", help="Print the public key.")

        out = actions.add_parser("export", help="Write the record, or a part, to standard output.")
        out.add_argument("--format", choices=export.FORMATS, default="jsonl")
        out.add_argument("--scope", choices=export.SCOPES, help="By default, the filters decide.")
        for name in export.FILTERS:
            out.add_argument(flag(name), dest=name)

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action != "key" and not options.get("file"):
            prepare_database(migrate=False)
        try:
            getattr(self, f"_{action}")(options)
        except InvalidError as error:
            problems = [f"{flag(name)}: {text}" for name, text in error.fields.items()]
            raise CommandError(" ".join(problems)) from None
        except (ActionError, exported.UnreadableError) as error:
            raise CommandError(str(error)) from None

    def _verify(self, options: dict[str, Any]) -> None:
        copies, public_keys = options["checkpoints"], options["public_key"]
        if not options["file"]:
            report = live.verify(copies, public_keys)
        elif public_keys:
            report = exported.verify(options["file"], copies, public_keys)
        else:
            raise CommandError("Give --public-key: a file cannot vouch for itself.")
        self.stdout.write("\n".join(report.lines()))
        if report.problems:
            raise CommandError(f"The record does not verify. {report.problems[0].text}")
        self.stdout.write("The record verifies.")

    def _checkpoint(self, options: dict[str, Any]) -> None:
        if not (statement := checkpoints.make() or checkpoints.latest()):
            self.stderr.write("The record has no events yet.")
            return
        self.stdout.write(formats.line(statement.as_json()))
        if not offsite.send_now(statement):
            raise CommandError("The checkpoint is stored, but a copy did not arrive.")

    def _key(self, options: dict[str, Any]) -> None:
        self.stdout.write(keys.public_key())

    def _export(self, options: dict[str, Any]) -> None:
        started = export.start(options["format"], options["scope"], options, actor=None)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        self.shown_at = time.monotonic()
        try:
            for text in started.stream(self._show_progress):
                self.stdout.write(text, ending="")
            self.stdout.flush()
        except BrokenPipeError:
            # The reader has had enough, as `head` does. Python would flush once more at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def _show_progress(self, done: int, total: int) -> None:
        if time.monotonic() - self.shown_at >= PROGRESS_SECONDS:
            self.shown_at = time.monotonic()
            self.stderr.write(f"Exported {done:,} of {total:,}.", style_func=str)
