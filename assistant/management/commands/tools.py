from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from assistant.evals import checks
from assistant.mcp import listing
from assistant.mcp.models import Server
from assistant.tools import registry
from assistant.tools.mcp import config
from project import startup
from project.database import prepare_database
from project.text import printable


class Command(BaseCommand):
    help = (
        "check lists each tool's kind and token cost, and reports faults in their definitions. "
        "refresh asks the MCP servers for their tools now."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["check", "refresh"])

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        startup.check_tools()
        if settings.SAYSO_MCP_CONFIG:
            prepare_database(migrate=not settings.REDIS_URL)
        if action == "refresh":
            self.refresh()
        else:
            self.check_definitions()

    def refresh(self) -> None:
        if not (names := list(config.servers())):
            raise CommandError("There are no MCP servers. Name a file in SAYSO_MCP_CONFIG.")
        listing.refresh(names)
        servers = Server.objects.filter(name__in=names)
        for server in servers:
            self.stdout.write(f"{server.name}: {server.problem or 'It answered.'}")
            for tool in server.tools.all():
                self.stdout.write(f"  {tool.name}  {tool.problem or tool.get_use_display()}")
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
        if ours := [finding for finding in findings if finding.tool in registry.module_tools()]:
            raise CommandError(f"Problems found: {len(ours)}.")
        self.stdout.write(
            "Only MCP servers' tools have problems." if findings else "No problems found."
        )
