from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from assistant.evals import checks
from assistant.evals.reports import printable
from assistant.tools import registry
from project import startup


class Command(BaseCommand):
    help = "Lists each tool's kind and token cost, and reports faults in their definitions."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["check"])

    def handle(self, *args: Any, **options: Any) -> None:
        startup.check_tools()
        tools = registry.all_tools()
        width = max(map(len, ["Total", *tools]))
        self.stdout.write(f"{'Tool':{width}}  Kind   Tokens (estimated)")
        for name, tool in tools.items():
            self.stdout.write(f"{name:{width}}  {tool.kind:5}  {checks.tokens(tool):6}")
        self.stdout.write(f"{'Total':{width + 7}}  {sum(map(checks.tokens, tools.values())):6}\n\n")

        findings = checks.findings(tools.values())
        for finding in findings:
            self.stdout.write(printable(f"{finding.tool}: {finding.problem}"))
        if findings:
            raise CommandError(f"Problems found: {len(findings)}.")
        self.stdout.write("No problems found.")
