import json
from argparse import ArgumentTypeError
from contextlib import closing
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from tqdm import tqdm

from assistant.evals import casefile, drafts, reports
from assistant.evals.trials import Examiner, Trial
from assistant.loop import snapshots
from assistant.models import Assistant
from assistant.profiles import language_models
from assistant.providers.base import ProviderSetupError
from assistant.tools import registry, sources
from project.core.database import prepare_database


def share(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise ArgumentTypeError("give a share from 0 to 1, such as 0.9")
    return value


class Command(BaseCommand):
    help = "Measures how often the model picks the right tool. No tool is run."

    def add_arguments(self, parser: CommandParser) -> None:
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("file", nargs="?", type=Path, help="Cases, as JSON Lines.")
        source.add_argument(
            "--export-drafts",
            action="store_true",
            help="Print supervisors' edits and rejections as draft cases.",
        )
        parser.add_argument("--assistant", help="Use the prompt, model and tools of this one.")
        parser.add_argument("--json", action="store_true", help="Print the report as JSON.")
        parser.add_argument(
            "--threshold",
            type=share,
            default=0,
            help="Exit with 1 if the share of right tools is below this, such as 0.9.",
        )

    def handle(self, *args: Any, file: Path | None, threshold: float, **options: Any) -> None:
        registry.check()
        if not file or options["assistant"] or sources.any_remote():
            prepare_database(migrate=not settings.REDIS_URL)
        if not file:
            for draft in drafts.export():
                self.stdout.write(json.dumps(draft, ensure_ascii=False))
            return

        examiner = self.examiner(options["assistant"])
        report = reports.summary(examiner.model, self.run(examiner, file))
        self.stdout.write(
            json.dumps(report, indent=2) if options["json"] else reports.as_text(report)
        )
        if report["errors"]:
            raise CommandError(f"The model gave no whole reply to {report['errors']} of the cases.")
        if (right := report["right_tool"] / report["cases"]) < threshold:
            raise CommandError(
                f"Right tool is {right:.1%}, below the threshold of {threshold:.1%}."
            )

    def examiner(self, name: str | None) -> Examiner:
        tools, model, assistant = registry.all_tools(), settings.SAYSO_MODEL, None
        if name:
            if not (assistant := Assistant.objects.filter(name=name).first()):
                raise CommandError(f"No assistant is named {name}.")
            tools = {key: tool for key, tool in tools.items() if key in assistant.tools}
            model = assistant.model_name
        return Examiner(model or settings.DEMO_MODEL, snapshots.build(tools, assistant), tools)

    def run(self, examiner: Examiner, file: Path) -> list[Trial]:
        try:
            cases = casefile.read(file, examiner.tools.values())
            with closing(language_models.provider(examiner.model)) as provider:
                language_models.wait_until_ready(provider)
                # On standard error, and only where that is a terminal.
                progress = tqdm(cases.items(), unit="case", leave=False, disable=None)
                return [examiner.try_case(line, case) for line, case in progress]
        except (casefile.CaseFileError, ProviderSetupError) as error:
            raise CommandError(error) from None
