"""The entry point behind both `manage.py` and the installed `sayso` command."""

import os
import sys
from pathlib import Path

from django.core.management import execute_from_command_line
from dotenv import load_dotenv


def main() -> None:
    # Into the environment itself, because each SDK reads its own variables from there.
    load_dotenv(Path(".env"), encoding="utf-8-sig", interpolate=False)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    if sys.argv[1:2] == ["demo"]:
        os.environ["SAYSO_DEMO"] = "true"
    execute_from_command_line(sys.argv)
