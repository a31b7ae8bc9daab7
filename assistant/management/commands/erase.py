from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from assistant.privacy import erasure
from project.accounts.models import User
from project.audit import erasing
from project.core.errors import ActionError
from project.core.migrating import prepare_database


class Command(BaseCommand):
    help = "Erases a person: their account, conversations, calls and details in the audit record."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--yes", action="store_true", help="Confirm it. It cannot be undone.")

    def handle(self, *args: Any, username: str, yes: bool, **options: Any) -> None:
        prepare_database(migrate=False)
        person = User.objects.filter(username=username).first()
        deleted = [] if person else erasing.deleted_accounts(username)
        if not (person or deleted):
            raise CommandError(
                f"There is no account named {username!r}. "
                "To find a username, search for their address under Users in the admin."
            )
        if not yes:
            whom = f"{person} <{person.email}>" if person else "what is left of a deleted account"
            raise CommandError(f"This erases {whom} for good. Add --yes to go ahead.")
        try:
            if person:
                count = erasure.erase_person(person)
            else:
                count = sum(erasing.erase_person(pk, [username]) for pk in deleted)
        except ActionError as error:
            raise CommandError(error.message) from None
        self.stdout.write(f"Erased, with the details of {count:,} events.")
