from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.db import connection

from project.core.migrating import prepare_database
from project.operations import server, startup


class Command(BaseCommand):
    help = "Serves Sayso. Without REDIS_URL, this process does the background work too."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)

    @startup.alone_in_the_data_folder()
    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        startup.check_settings()
        prepare_database(migrate=not settings.REDIS_URL)
        startup.check_secret_key()
        startup.check_not_restored()
        connection.close()
        listener = server.listen(host, port)
        self.stdout.write(f"Sayso is serving on {host}, port {listener.getsockname()[1]}.")
        self.stdout.flush()
        server.serve(listener, with_workers=not settings.REDIS_URL)
