from django.core.management.base import CommandParser
from django.core.management.commands import makemessages


class Command(makemessages.Command):
    """Django's, without line numbers or wrapping, so that the catalogue's diffs stay small."""

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.set_defaults(
            add_location="file",
            no_obsolete=True,
            no_wrap=True,
            ignore_patterns=["build", "data", "docs", "examples", "tests"],
        )
