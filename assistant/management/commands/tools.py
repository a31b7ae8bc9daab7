from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from assistant.evals import checks
from assistant.remote import listing
from assistant.remote.models import Server
from assistant.remote.source import configured
from assistant.tools import registry, sources
from project.core.migrating import prepare_database
from project.core.text import printable


class Command(BaseCommand):
    help = (
        "check lists each tool's kind and token cost, and reports faults in their definitions. "
        "refresh lists the tools of the MCP servers and the OpenAPI files now."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["check", "refresh"])

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        registry.check()
        if sources.any_remote():
            prepare_database(migrate=not settings.REDIS_URL)
        if action == "refresh":
            self.refresh()
        else:
            self.check_definitions()

    def refresh(self) -> None:
        if not (names := list(configured())):
            raise CommandError(
                "There are no servers. Name a file in SAYSO_MCP_CONFIG or SAYSO_OPENAPI_CONFIG."
            )
        listing.refresh(names)
        servers = Server.objects.filter(name__in=names)
        for server in servers:
            self.stdout.write(f"{server.name}: {server.problem or 'Its tools are listed.'}")
            for tool in server.tools.all():
                standing = tool.problem or tool.get_use_display()
                self.stdout.write(printable(f"  {tool.name}  {standing}"))
        if any(server.problem for server in servers):
            raise CommandError("Not every server answered.")

    def check_definitions(self) -> None:
        tools = registry.all_tools()
        width = max(map(len, ["Total", *tools]))
        self.stdout.write(f"{'Tool':{width}}  Kind   Tokens (estimated)")
        for name, tool in tools.items():
            self.stdout.write(f"{name:{width}}  {tool.kind:5}  {checks.tokens(tool):6}")
        self.stdout.write(f"{'Total':{width + 7}}  {sum(map(checks.tokens, tools.values())):6}\n\n")

        findings = checks.findings(tools.values())
        for finding in findings:
            self.stdout.write(printable(f"{finding.tool}: {finding.problem}"))
        # Nobody here can mend what another server says of its tools.
        if ours := [finding for finding in findings if finding.tool in registry.local_tools()]:
            raise CommandError(f"Problems found: {len(ours)}.")
        self.stdout.write(
            "Only other servers' tools have problems." if findings else "No problems found."
        )
