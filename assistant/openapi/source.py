"""HTTP APIs as a source of tools."""

from dataclasses import replace
from datetime import timedelta
from functools import lru_cache, partial
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from assistant.calls.execution import MAX_RETRIES
from assistant.models import ToolCall
from assistant.openapi import client, config, facts, operations, requests
from assistant.openapi.replies import REFUSALS, Reply
from assistant.openapi.specification import SpecificationError
from assistant.remote import binding, schemas
from assistant.remote.definitions import Listing
from assistant.remote.errors import UnansweredError, UnreachableError
from assistant.remote.models import ServerTool
from assistant.remote.source import UNAVAILABLE, RemoteSource, Reviewed, refuse_as_changed
from assistant.tools.sources import SourceError
from assistant.tools.tool import Context, Effect, Json, Kind, Tool, ToolError, UncertainError

# How soon to ask again for facts that could not be read.
PAUSE_SECONDS = 5


class RetryableError(Exception):
    """Like a crash, this has a write with an idempotency key tried again."""


class Apis(RemoteSource):
    setting, protocol = "SAYSO_OPENAPI_CONFIG", "OpenAPI"

    def servers(self) -> dict[str, config.Api]:
        return config.apis()

    def check(self) -> None:
        super().check()
        for name in self.servers():
            try:
                mistakes = _listing(name)[1]
            except SpecificationError as error:
                mistakes = [str(error)]
            if mistakes:
                raise SourceError(self.setting, f"{name}: {mistakes[0]}")

    def list_tools(self, server: str) -> Listing:
        try:
            return _listing(server)[0]
        except SpecificationError as error:
            raise UnreachableError(f"Its specification is unusable: {error}.") from None

    def check_arguments(self, definition: Json, arguments: Json) -> None:
        # With none, an MCP server had this name. The next listing or call suspends what it left.
        if "request" in definition:
            requests.check(definition, arguments)

    def build(self, row: Reviewed) -> Tool:
        tool, definition = super().build(row), row.definition
        if tool.kind == Kind.READ or "request" not in definition:
            return tool
        fields = definition.get("facts", {}).get("fields", {})
        fixed = {"fixed_values": {"type": "object"}} if "fixed" in definition else {}
        return replace(
            tool,
            effect=Effect.IDEMPOTENT if "idempotency" in definition else Effect.OUTSIDE,
            facts=partial(self._facts, row) if fields or fixed or tool.has_facts else Tool.facts,
            fact_fields=fields | tool.fact_fields | fixed,
            replaces=lambda arguments, known, is_public: {
                name: known[name]
                for name, place in definition["request"]["places"].items()
                if place["in"] == "body" and name in arguments and name in fields and not is_public
            },
        )

    def send(self, row: Reviewed, context: Context, arguments: Json) -> Json:
        is_write = row.use == Kind.WRITE
        may_retry = is_write and _may_retry(row.definition, context)
        try:
            reply = self._exchange(row.server, row.remote_name, row.definition, context, arguments)
        except UnansweredError:
            if may_retry:
                raise RetryableError from None
            raise
        if 200 <= reply.status < 300:
            if "result" in row.definition:
                return reply.only(row.definition["result"])
            return reply.own if is_write or not context.user.has_power() else reply.result
        if reply.status in REFUSALS or not is_write:
            raise _failure(reply)
        if may_retry and reply.status >= 500:
            raise RetryableError
        raise UncertainError(reply.message)

    def _exchange(
        self, server: str, name: str, definition: Json, context: Context, arguments: Json
    ) -> Reply:
        listing = self.list_tools(server)
        if name not in listing or not listing[name].is_still(definition):
            refuse_as_changed(server, listing)
        api = self.servers()[server]
        request = requests.build(api, definition, arguments, context.idempotency_key)
        return client.send(request, api.mask)

    def _facts(self, row: Reviewed, context: Context, arguments: Json) -> Json:
        definition = row.definition
        known = binding.facts(definition, context.user)
        sent = schemas.with_integers(binding.offered(definition), arguments)
        sent |= binding.arguments(definition, known)
        requests.check(definition, sent)
        if fixed := definition.get("fixed", {}):
            known["fixed_values"] = fixed
        if asked := definition.get("facts"):
            given = {name: (sent | fixed)[source] for name, source in asked["arguments"].items()}
            record = self._read(row.server, asked["operation"], context, given)
            known = facts.picked(asked["fields"], record) | known
        return known

    def _read(self, server: str, name: str, context: Context, given: Json) -> Json:
        # It runs with nobody's approval, which only an admin's word allows.
        reads = ServerTool.objects.filter(server__name=server, use=Kind.READ, problem="")
        if not (read := reads.filter(remote_name=name).first()):
            raise ToolError("needs_review", f"An admin must first mark {name} as a read.")
        definition = read.definition
        given |= binding.arguments(definition, binding.facts(definition, context.user))
        try:
            reply = self._exchange(server, name, definition, context, given)
        except (UnreachableError, UnansweredError):
            raise ToolError("unavailable", UNAVAILABLE, retry_after_seconds=PAUSE_SECONDS) from None
        if reply.status == 429 or reply.status >= 500:
            raise _failure(reply, retry_after_seconds=PAUSE_SECONDS)
        if not 200 <= reply.status < 300:
            raise ToolError("server_error", reply.message)
        if not reply.is_whole:
            message = "The record was too long, or broke off."
            raise ToolError("unavailable", message, retry_after_seconds=PAUSE_SECONDS)
        return reply.result


def _failure(reply: Reply, retry_after_seconds: int | None = None) -> ToolError:
    wait = reply.retry_after_seconds or retry_after_seconds
    return ToolError("server_error", reply.message, retry_after_seconds=wait)


def _may_retry(definition: Json, context: Context) -> bool:
    """Whether another try may follow this one. Refuses a retry that has itself come too late."""
    if "idempotency" not in definition:
        return False
    call = ToolCall.objects.filter(pk=context.call_id).first()
    if not (call and call.began_at):
        return False
    # This try must arrive inside the window, and not just start there.
    window = timedelta(seconds=definition["idempotency"]["seconds"] - settings.SAYSO_TOOL_SECONDS)
    is_open = timezone.now() < call.began_at + window
    if call.retries and not is_open:
        raise ToolError("too_late", "The server may have forgotten its key, so it was not resent.")
    return is_open and call.retries < MAX_RETRIES


def _listing(server: str) -> tuple[Listing, list[str]]:
    path = config.apis()[server].spec_path
    stamp = (stat.st_mtime_ns, stat.st_size) if path.is_file() and (stat := path.stat()) else None
    return _worked_out(settings.SAYSO_OPENAPI_CONFIG, server, stamp)


@lru_cache(maxsize=256)
def _worked_out(file: Path, server: str, stamp: object) -> tuple[Listing, list[str]]:
    """The file and the stamp only tell the cache when to read the specification again."""
    return operations.listing(config.apis()[server])
