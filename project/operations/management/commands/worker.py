import threading
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand
from django.db import connection

from assistant.profiles import language_models
from project.core.environment import refuse
from project.core.migrating import prepare_database
from project.operations import startup
from project.runtime.workers import Workers


class Command(BaseCommand):
    help = "Calls models, runs tools and does the periodic work, for when REDIS_URL is set."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL:
            refuse("REDIS_URL", "A worker needs it. Without it, `serve` does the work itself.")
        startup.check_settings()
        prepare_database(migrate=False)
        startup.check_not_restored()
        connection.close()
        workers = Workers(prepare=language_models.start)
        startup.calm_the_collector()
        self.stdout.write("The worker is running.")
        self.stdout.flush()
        workers.run_during(threading.Event().wait)
