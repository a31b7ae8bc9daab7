"""The entry point behind both `manage.py` and the installed `sayso` command."""

import os
import sys
import textwrap
from pathlib import Path

from django.core.management import ManagementUtility, get_commands
from dotenv import load_dotenv

from project import __version__

OUR_PACKAGES = ("project", "assistant", "approvals")


class Utility(ManagementUtility):
    def main_help_text(self, commands_only: bool = False) -> str:
        """Sayso's commands and what they do. Django would bury them among fifty names."""
        if commands_only:
            return super().main_help_text(commands_only)
        ours = [name for name, app in get_commands().items() if app.startswith(OUR_PACKAGES)]
        lines = [
            textwrap.fill(
                f"  {name:15}{self.fetch_command(name).help}", 100, subsequent_indent=" " * 17
            )
            for name in sorted(set(ours) - {"makemessages"})
        ]
        more = "`help COMMAND` gives its options. `help --commands` lists Django's commands too."
        return "\n".join([f"usage: {self.prog_name} COMMAND", "", *lines, "", more])


def main() -> None:
    # Into the environment itself, because each SDK reads its own variables from there.
    load_dotenv(Path(".env"), encoding="utf-8-sig", interpolate=False)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    if sys.argv[1:2] == ["demo"]:
        os.environ["SAYSO_DEMO"] = "true"
    if sys.argv[1:2] == ["runserver"]:
        sys.exit("`runserver` would answer no message. Use `serve`, or `demo` to try Sayso.")
    if sys.argv[1:] in (["--version"], ["version"]):
        # Django would give its own.
        sys.stdout.write(f"{__version__}\n")
    else:
        Utility(sys.argv).execute()
