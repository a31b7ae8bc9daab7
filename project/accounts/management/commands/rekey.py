from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from project.accounts import encryption
from project.core.environment import setting
from project.core.migrating import prepare_database


class Command(BaseCommand):
    help = "Moves second factors from SAYSO_OLD_SECRET_KEY to today's secret key."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--lost", action="store_true", help="Remove those whose key is gone for good."
        )

    def handle(self, *args: Any, lost: bool, **options: Any) -> None:
        prepare_database(migrate=False)
        if old_key := setting("SAYSO_OLD_SECRET_KEY", str, ""):
            self.stdout.write(f"Second factors moved: {encryption.take_over(old_key)}.")
        if lost:
            self.stdout.write(f"Second factors removed: {encryption.remove_unreadable()}.")
        if any(encryption.unreadable()):
            raise CommandError(
                "Some second factors were stored under another key. "
                "Give it in SAYSO_OLD_SECRET_KEY, or remove them with --lost."
            )
        self.stdout.write("Every second factor is stored under today's key.")
