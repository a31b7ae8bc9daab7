from django.core.management.base import CommandParser
from django.core.management.commands import makemessages


class Command(makemessages.Command):
    """Django's, set so that the catalogue changes only when a message does."""

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.set_defaults(
            add_location="file",
            no_obsolete=True,
            no_wrap=True,
            ignore_patterns=["build", "data", "docs", "examples", "tests"],
        )
