import os
import sys
from typing import Any

from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.utils.translation import gettext as _

from assistant.tools import registry
from project.accounts.models import User
from project.core.environment import stored_secret
from project.core.migrating import prepare_database
from project.operations import startup
from project.operations.checklist import checks, trials


class Command(BaseCommand):
    help = "Migrates, creates the first admin, and checks what going live needs. Safe to repeat."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--username", help="the first admin's; without prompts, admin")
        parser.add_argument("--email", help="the first admin's")
        parser.add_argument(
            "--no-input",
            action="store_true",
            help="ask nothing: the password is SAYSO_ADMIN_PASSWORD, or else generated",
        )
        parser.add_argument("--strict", action="store_true", help="exit with 1 if a check fails")

    def handle(self, *args: Any, username: str | None, email: str | None, **options: Any) -> None:
        startup.check_database()
        registry.check()
        prepare_database(migrate=True)
        if User.objects.filter(is_superuser=True, is_active=True).exists():
            self.stdout.write(_("An admin exists already."))
        elif options["no_input"] or not sys.stdin.isatty():
            self.add_admin(username or "admin", email or "")
        else:
            call_command("createsuperuser", username=username, email=email)
        trials.run()
        self.report(checks.checklist(), strict=options["strict"])

    def add_admin(self, username: str, email: str) -> None:
        admin = User(username=username, email=email, is_staff=True, is_superuser=True)
        given = os.environ.get("SAYSO_ADMIN_PASSWORD")
        path = settings.SAYSO_DATA_DIR / "admin-password"
        try:
            admin.full_clean(exclude=["password"])
            if given:
                validate_password(given, admin)
        except ValidationError as error:
            raise CommandError(" ".join([_("No admin was created."), *error.messages])) from None
        admin.set_password(given or stored_secret(path, size=15))
        admin.save()
        self.stdout.write(_("Created the admin “%(name)s”.") % {"name": username})
        if not given:
            message = _("The password is in %(path)s. Delete that file once you have signed in.")
            self.stdout.write(message % {"path": path})

    def report(self, found: list[checks.Check], *, strict: bool) -> None:
        self.stdout.write("")
        for check in found:
            if check.problem:
                self.stdout.write(f"{self.style.WARNING('  to do')}  {check.name}: {check.problem}")
            else:
                self.stdout.write(f"{self.style.SUCCESS('  ready')}  {check.name}")
        self.stdout.write("")
        self.stdout.write(_("`models check` tries each model with tools, in about a minute."))
        if not any(check.problem for check in found):
            self.stdout.write(_("Every check passes. Start Sayso with `serve`."))
        elif strict:
            raise CommandError(_("Some checks fail."))
        else:
            self.stdout.write(_("Settings go in the environment, or in a file named .env here."))
            self.stdout.write(_("Run `setup` again after a change. `serve` starts Sayso."))
