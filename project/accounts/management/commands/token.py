from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.utils import timezone

from project.accounts import second_factor
from project.accounts.models import Scope, User
from project.accounts.tokens import DEFAULT_DAYS, create_token
from project.core.errors import InvalidError
from project.core.migrating import prepare_database

# Named one by one, so that a script which renews a token gains no power with an upgrade.
DEFAULT_SCOPES = [Scope.CHAT, Scope.MCP, Scope.QUEUE, Scope.DECIDE, Scope.AUDIT, Scope.ORDERS]


class Command(BaseCommand):
    help = "Prints a new API token for a user. It cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--name", default="", help="What it is for.")
        parser.add_argument(
            "--days", type=int, default=DEFAULT_DAYS, help="Until it expires. Default: %(default)s."
        )
        parser.add_argument(
            "--scope",
            action="append",
            choices=Scope.values,
            help=f"Repeatable. Default: {', '.join(DEFAULT_SCOPES)}.",
        )

    def handle(self, *args: Any, username: str, name: str, days: int, **options: Any) -> None:
        prepare_database(migrate=False)
        user = User.objects.filter(username=username, is_active=True).first()
        if user is None:
            raise CommandError(f"There is no active user named {username!r}.")
        if second_factor.bars_token(user, made_at=timezone.now()):
            raise CommandError(f"{username!r} is staff, and must first set up a second factor.")
        scopes = options["scope"] or DEFAULT_SCOPES
        try:
            self.stdout.write(create_token(user, actor=None, name=name, scopes=scopes, days=days))
        except InvalidError as error:
            raise CommandError(error.message) from None
