from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.db import connection

from project.core.environment import stored_secret
from project.core.migrating import prepare_database
from project.operations import sample, server, startup


class Command(BaseCommand):
    help = "Migrates, adds sample data once, and serves on loopback."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    @startup.alone_in_the_data_folder()
    def handle(self, *args: Any, port: int, **options: Any) -> None:
        startup.check_settings()
        listener = server.listen("127.0.0.1", port)
        own_address = f"http://localhost:{listener.getsockname()[1]}"
        settings.SAYSO_PUBLIC_URL = settings.SAYSO_PUBLIC_URL or own_address
        prepare_database(migrate=True)
        startup.check_secret_key()
        startup.check_not_restored()
        password = settings.SAYSO_DEMO_PASSWORD or stored_secret(
            settings.SAYSO_DATA_DIR / "demo-password", size=9
        )
        sample.add_once(password)
        self.greet(listener.getsockname()[1], password)
        connection.close()
        server.serve(listener, with_workers=True)

    def greet(self, port: int, password: str) -> None:
        if not sample.is_password(password):
            password = "(not this run's: the accounts keep the one they already had)"  # noqa: S105
        # Browsers keep cookies apart by host name, so each address has its own sign-in.
        self.stdout.write(
            f"\nSayso is running. Open these side by side; each keeps its own sign-in.\n\n"
            f"  customer     http://127.0.0.1:{port}/\n"
            f"  supervisor   http://localhost:{port}/approvals/\n"
            f"  auditor      http://auditor.localhost:{port}/audit/\n\n"
            f"  Also: customer2, supervisor2, admin\n"
            f"  Password for all: {password}\n"
            f"  Model: {settings.SAYSO_MODEL}\n"
            f"  Data: {settings.SAYSO_DATA_DIR}\n\n"
            f"Ctrl-C stops it.\n\n"
        )
        self.stdout.flush()
