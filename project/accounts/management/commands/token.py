from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from project.accounts.models import User
from project.accounts.tokens import create_token


class Command(BaseCommand):
    help = "Prints a new API token for a user. It cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        user = User.objects.filter(username=username, is_active=True).first()
        if user is None:
            raise CommandError(f"There is no active user named {username!r}.")
        self.stdout.write(create_token(user, actor=None))
