import logging
from contextlib import closing
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from assistant.evals.model_check import Line, ModelCheck
from assistant.profiles import language_models
from assistant.providers import hosted
from assistant.providers.base import ProviderSetupError
from project.core.masking import mask_text
from project.core.text import printable

LONGEST_PROBLEM = 600


class Command(BaseCommand):
    help = "check holds a short conversation with each configured model. It stores nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["check"])

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.SAYSO_MODEL:
            raise CommandError("Set SAYSO_MODEL, such as anthropic:claude-sonnet-5-6.")
        # The report says all that the log would.
        level = hosted.logger.level
        hosted.logger.setLevel(logging.ERROR)
        try:
            failed = [model for model in language_models.names() if not self.passes(model)]
        finally:
            hosted.logger.setLevel(level)
        if failed:
            raise CommandError(f"The check failed for {', '.join(failed)}.")
        self.stdout.write("Every model passes.")

    def passes(self, model: str) -> bool:
        self.stdout.write(model)
        try:
            with closing(language_models.provider(model)) as provider:
                language_models.wait_until_ready(provider)
                lines = [self.show(line) for line in ModelCheck(model, provider).lines()]
        except ProviderSetupError as error:
            lines = [self.show(Line("Settings", "failed", remedy=str(error)))]
        costs = [line.usd for line in lines]
        usd = None if None in costs else sum(filter(None, costs), Decimal(0))
        total = _cost(usd, sum(line.tokens for line in lines))
        self.stdout.write(f"{'':11}{'Total':28}{total}\n\n")
        return all(line.verdict != "failed" for line in lines)

    def show(self, line: Line) -> Line:
        style = {"ok": self.style.SUCCESS, "failed": self.style.ERROR}.get(line.verdict, str)
        verdict = style(f"{line.verdict:9}")
        self.stdout.write(f"  {verdict}{line.name:28}{_cost(line.usd, line.tokens)}")
        for words in filter(None, [mask_text(line.problem)[:LONGEST_PROBLEM], line.remedy]):
            self.stdout.write(f"{'':13}{printable(words)}")
        return line


def _cost(usd: Decimal | None, tokens: int) -> str:
    return f"{tokens:7,} tokens  {'cost unknown' if usd is None else f'${usd:.4f}'}"
