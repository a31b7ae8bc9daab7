import json
from argparse import ArgumentTypeError
from contextlib import closing
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from tqdm import tqdm

from assistant.evals import casefile, drafts, reports
from assistant.evals.conversations import Interview
from assistant.evals.trials import Attempt, Examiner
from assistant.loop import snapshots
from assistant.models import Assistant
from assistant.profiles import language_models
from assistant.providers.base import ProviderSetupError
from assistant.tools import registry, sources
from project.accounts.models import User
from project.audit.record import record
from project.core.migrating import prepare_database


def share(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise ArgumentTypeError("give a share from 0 to 1, such as 0.9")
    return value


class Command(BaseCommand):
    help = "Measures how often the model calls and answers rightly. No write is run."

    def add_arguments(self, parser: CommandParser) -> None:
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("file", nargs="?", type=Path, help="Cases, as JSON Lines.")
        source.add_argument(
            "--export-drafts",
            action="store_true",
            help="Print supervisors' edits and rejections as draft cases.",
        )
        parser.add_argument("--assistant", help="Use the prompt, model and tools of this one.")
        parser.add_argument("--user", help="Run the reads of conversations as this account.")
        parser.add_argument("--json", action="store_true", help="Print the report as JSON.")
        parser.add_argument(
            "--threshold",
            type=share,
            default=0,
            help="Exit with 1 if fewer tools or conversations than this are right, such as 0.9.",
        )

    def handle(self, *args: Any, file: Path | None, threshold: float, **options: Any) -> None:
        registry.check()
        if not file or options["assistant"] or options["user"] or sources.any_remote():
            prepare_database(migrate=not settings.REDIS_URL)
        if not file:
            for draft in drafts.export():
                self.stdout.write(json.dumps(draft, ensure_ascii=False))
            return

        examiner = self.examiner(options["assistant"])
        # For the tools that ask a model themselves.
        settings.SAYSO_MODEL = examiner.model
        user = self.user(options["user"]) if options["user"] else None
        report = reports.summary(examiner.model, self.run(examiner, file, user))
        self.stdout.write(
            json.dumps(report, indent=2) if options["json"] else reports.as_text(report)
        )
        if report["errors"]:
            raise CommandError(f"The model gave no whole reply to {report['errors']} of the cases.")
        for label in ("Right tool", "Conversations"):
            right, of = (report[key] for key in reports.SHARES[label])
            if of and right / of < threshold:
                raise CommandError(
                    f"{label}: {right / of:.1%}, below the threshold of {threshold:.1%}."
                )

    def user(self, name: str) -> User:
        if not (user := User.objects.filter(username=name, is_active=True).first()):
            raise CommandError(f"No active account is named {name}.")
        return user

    def examiner(self, name: str | None) -> Examiner:
        tools, model, assistant = registry.all_tools(), settings.SAYSO_MODEL, None
        if name:
            if not (assistant := Assistant.objects.filter(name=name).first()):
                raise CommandError(f"No assistant is named {name}.")
            tools = {key: tool for key, tool in tools.items() if key in assistant.tools}
            model = assistant.model_name
        return Examiner(model or settings.DEMO_MODEL, snapshots.build(tools, assistant), tools)

    def run(self, examiner: Examiner, file: Path, user: User | None) -> list[Attempt]:
        attempts: list[Attempt] = []
        try:
            cases = casefile.read(file, examiner.tools.values(), may_run_reads=bool(user))
            if user:
                # Their records go to the model, and no call is stored to show it.
                record("eval.ran_as", actor=None, subject=user, model=examiner.model)
            with closing(language_models.provider(examiner.model)) as provider:
                language_models.wait_until_ready(provider)
                # On standard error, and only where that is a terminal.
                for line, case in tqdm(cases.items(), unit="case", leave=False, disable=None):
                    if isinstance(case, casefile.Case):
                        attempts.append(examiner.try_case(line, case))
                    else:
                        attempts += Interview(examiner, user).hold(line, case)
        except (casefile.CaseFileError, ProviderSetupError) as error:
            raise CommandError(error) from None
        return attempts
