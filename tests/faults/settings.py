"""The project's settings for the processes under test, with the run's hooks added."""

import os
from importlib import import_module

from django.apps import AppConfig

from project.settings import *  # noqa: F403
from project.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "tests.faults.settings.Hooks"]
STRIPE_API_URL = os.environ["FAULT_STRIPE_URL"]


class Hooks(AppConfig):
    name = "tests.faults"

    def ready(self):
        for module in os.environ["FAULT_HOOKS"].split():
            import_module(f"{self.name}.{module}")
