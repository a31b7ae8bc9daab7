from typing import Any

from django.core.management import BaseCommand, call_command

from approvals.actions.after_restore import after_restore


class Command(BaseCommand):
    help = "Run after restoring a backup, before anything starts, so that nothing is done twice."

    def handle(self, *args: Any, **options: Any) -> None:
        # The backup may be older than this release.
        call_command("migrate", verbosity=0)
        unknown = after_restore()
        self.stdout.write(
            f"Unfinished outside writes, now unknown for supervisors to settle: {unknown}.\n"
            "Everyone is signed out, and writes are paused.\n"
            "Check the accounts, tokens and rules, then run `writes resume`."
        )
