from typing import Any

from django.core.management import BaseCommand, CommandParser

from approvals.actions import write_pause
from project.core.migrating import prepare_database


class Command(BaseCommand):
    help = "Holds every write that has not begun, on every worker, or lets them run again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["pause", "resume"])

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        prepare_database(migrate=False)
        if action == "pause":
            changed = write_pause.pause(actor=None)
            self.stdout.write("Writes are paused." if changed else "Writes were paused already.")
        else:
            changed = write_pause.resume(actor=None)
            self.stdout.write("Writes run again." if changed else "Writes were not paused.")
