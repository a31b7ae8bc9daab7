"""Making sure, before a command starts, that the database is up to date."""

from contextlib import suppress
from pathlib import Path

from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from project.core import disk


def prepare_database(*, migrate: bool) -> None:
    """A lone process may migrate. Several would race, so there it is a step of the deploy."""
    try:
        _bring_up_to_date(migrate=migrate)
    except OperationalError as error:
        if disk.was_full(error):
            raise CommandError("The database's disk is full. Make room, and try again.") from None
        raise
    if connection.vendor == "sqlite":
        # It holds sessions and conversations, and its folder may be one that anyone can read.
        with suppress(OSError):
            file = Path(connection.settings_dict["NAME"])
            file.chmod(file.stat().st_mode & ~0o007)


def _bring_up_to_date(*, migrate: bool) -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        if not migrate:
            name = connection.settings_dict["NAME"]
            if not executor.loader.applied_migrations:
                raise CommandError(
                    f"The database {name} is empty. For a new site, run `setup` first. "
                    "Otherwise run this in the folder that holds your .env."
                )
            raise CommandError(
                f"The database {name} is not up to date. Run the `migrate` command first."
            )
        call_command("migrate", verbosity=0)
