"""What changes a server's tools: a new listing, or an admin's review."""

from collections.abc import Iterable

from django.contrib.auth.models import Group
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assistant.calls import states
from assistant.calls.results import UNKNOWN_OUTCOME
from assistant.models import ToolCall
from assistant.models.calls import WAITING, State
from assistant.profiles.actions import require, values
from assistant.remote import definitions
from assistant.remote.definitions import Listed, Listing
from assistant.remote.models import Server, ServerTool
from assistant.tools.tool import Json, ToolError
from project.accounts.models import User
from project.audit.record import record
from project.core.database import take_turns
from project.core.errors import ConflictError
from project.core.text import difference, json_text

Use = ServerTool.Use
CHANGED = ToolError("tool_changed", "The tool changed and needs review, so this was not done.")
UNLISTED = "The server no longer lists it."


@transaction.atomic(durable=True)
def take_listing(server_name: str, listing: Listing) -> None:
    server = lock(Server.objects.get_or_create(name=server_name)[0])
    known = {tool.remote_name: tool for tool in server.tools.all()}
    for remote_name, listed in listing.items():
        if tool := known.pop(remote_name, None):
            _compare(tool, listed)
        else:
            _add(server, remote_name, listed)
    for tool in known.values():
        if tool.problem != UNLISTED:
            tool.problem = UNLISTED
            _store(tool, "mcp.tool_removed")
    Server.objects.filter(pk=server.pk).update(listed_at=timezone.now(), problem="")


@transaction.atomic
def set_use(
    tool: ServerTool,
    use: str,
    *,
    errors_mean_not_done: bool = False,
    is_trusted: bool = False,
    is_for_customers: bool = False,
    digest: str,
    actor: User,
) -> None:
    """Accept the definition that `digest` names, as a write or a read, or take it out of use."""
    require(actor, "mcp.change_server")
    lock(tool.server)
    tool.refresh_from_db()
    if digest != tool.digest:
        raise ConflictError(_("This tool has changed since you saw it. Read it again."))
    before, tool.use = tool.use, use
    tool.errors_mean_not_done, tool.is_trusted = errors_mean_not_done, is_trusted
    tool.is_for_customers = is_for_customers
    if use != Use.SUSPENDED:
        tool.accepted_json = tool.definition_json
    _store(
        tool,
        "mcp.tool_reviewed",
        actor=actor,
        was=before,
        errors_mean_not_done=errors_mean_not_done,
        is_trusted=is_trusted,
        is_for_customers=is_for_customers,
    )


@transaction.atomic
def set_audience(server: Server, groups: Iterable[Group], *, everyone: bool, actor: User) -> None:
    require(actor, "mcp.change_server")
    locked = lock(server)
    before = values(locked)
    locked.is_for_everyone = everyone
    locked.save()
    locked.groups.set(groups)
    if changes := difference(before, values(locked)):
        record("mcp.server_changed", actor=actor, server=locked.name, changes=changes)


def lock(server: Server) -> Server:
    return Server.objects.select_for_update(no_key=True).get(pk=server.pk)


def _add(server: Server, remote_name: str, listed: Listed) -> None:
    tool = ServerTool(
        server=server,
        name=definitions.local_name(server.name, remote_name),
        remote_name=remote_name,
        definition_json=json_text(listed.definition),
        hints=listed.hints,
        problem=definitions.problem(listed.definition),
    )
    # A later arrival needs review, or a server could change a tool just by renaming it.
    if server.listed_at is None:
        tool.use, tool.accepted_json = Use.WRITE, tool.definition_json
    _store(tool, "mcp.tool_added")


def _compare(tool: ServerTool, listed: Listed) -> None:
    # One that an earlier version of Sayso could not use has had no real review.
    is_mended = tool.problem not in ("", UNLISTED) and not definitions.problem(listed.definition)
    if not listed.is_still(tool.definition) or is_mended:
        tool.definition_json, tool.hints = json_text(listed.definition), listed.hints
        tool.problem = definitions.problem(listed.definition)
        tool.use = Use.OFF if tool.use == Use.OFF else Use.SUSPENDED
        tool.errors_mean_not_done = tool.is_trusted = tool.is_for_customers = False
        _store(tool, "mcp.tool_changed")
        return
    if (listed.definition, listed.hints) != (tool.definition, tool.hints):
        if tool.accepted_json == tool.definition_json:
            tool.accepted_json = json_text(listed.definition)
        tool.definition_json, tool.hints = json_text(listed.definition), listed.hints
        tool.save()
    if tool.problem == UNLISTED:
        tool.problem = definitions.problem(listed.definition)
        _store(tool, "mcp.tool_added")


def _store(tool: ServerTool, kind: str, *, actor: User | None = None, **details: object) -> None:
    tool.save()
    shown: Json = {"use": tool.use, "definition": tool.definition, **details}
    record(kind, actor=actor, tool=tool.name, server=tool.server.name, **shown)
    if tool.use != Use.WRITE or tool.problem:
        _void_requests(tool)


def _void_requests(tool: ServerTool) -> None:
    take_turns()
    for call in ToolCall.objects.filter(state__in=WAITING, tool=tool.name).order_by("created_at"):
        if (locked := states.lock(call)).can_be_cancelled:
            states.refuse(locked, CHANGED)
        elif locked.state == State.APPROVED:
            # It is between tries, and the next would not be the same request.
            states.move(locked, State.UNKNOWN, result=UNKNOWN_OUTCOME.result, cause=CHANGED.message)
