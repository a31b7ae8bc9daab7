"""Reviewed tools for the registry. They come from the database, never from a server."""

import json
import logging
from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial
from typing import NamedTuple, NoReturn

from assistant.remote import binding, definitions, review, schemas
from assistant.remote.config import ConfigError, Entry
from assistant.remote.definitions import Listing
from assistant.remote.errors import UnansweredError, UnreachableError
from assistant.remote.models import Server, ServerTool
from assistant.tools import sources
from assistant.tools.tool import Context, Json, Kind, Tool, ToolError, UncertainError
from project.accounts.models import User

logger = logging.getLogger(__name__)

UNAVAILABLE = "The tool's server is not answering, so this was not done. Try later."


class Reviewed(NamedTuple):
    """The columns of a `ServerTool` from which its `Tool` is made."""

    name: str
    server__name: str
    remote_name: str
    use: str
    definition_json: str
    errors_mean_not_done: bool
    is_trusted: bool
    is_for_customers: bool

    @property
    def server(self) -> str:
        return self.server__name

    @property
    def definition(self) -> Json:
        return dict(json.loads(self.definition_json))


class RemoteSource(sources.Source):
    """One kind of server. A subclass says how to list its tools, and how to call one."""

    is_remote = True
    # The setting that names its file, and its kind for people.
    setting: str
    protocol: str
    # Whether only an admin can say if a tool's error means that nothing was done.
    has_unclear_errors = False

    @abstractmethod
    def servers(self) -> Mapping[str, Entry]:
        """Those in its file. Raises `ConfigError`."""

    @abstractmethod
    def list_tools(self, server: str) -> Listing:
        """Raises `UnreachableError`."""

    @abstractmethod
    def send(self, row: Reviewed, context: Context, arguments: Json) -> Json:
        """Make one call. Raises `ToolError`, `UncertainError` or one of `remote.errors`."""

    def check_arguments(self, definition: Json, arguments: Json) -> None:
        """Refuse those that fit the schema, and yet must not be sent."""
        binding.refuse_inner(definition.get("bind", {}), arguments)

    def check(self) -> None:
        try:
            names = self.servers().keys()
        except ConfigError as error:
            raise sources.SourceError(self.setting, str(error)) from None
        # Each source is checked in turn, so the earlier ones can be read by now.
        for other in _listed():
            if other.setting == self.setting:
                break
            if shared := names & other.servers().keys():
                problem = f"{min(shared)} is named in {other.setting} too. Rename one"
                raise sources.SourceError(self.setting, problem)

    def tools(self) -> dict[str, Tool]:
        rows = ServerTool.objects.filter(
            server__name__in=self.servers(), use__in=Kind.values, problem=""
        )
        reviewed = map(Reviewed._make, rows.values_list(*Reviewed._fields))
        return {row.name: _built(type(self), row) for row in reviewed}

    def build(self, row: Reviewed) -> Tool:
        definition = row.definition
        schema = binding.offered(definition)
        identities = binding.identities(definition)
        is_for_staff = not (identities or row.is_for_customers)
        by_schema = definitions.validator(schema)

        def validate(arguments: Json) -> Json:
            self.check_arguments(definition, valid := by_schema(arguments))
            return valid

        def facts(context: Context, arguments: Json) -> Json:
            known = binding.facts(definition, context.user)
            # So that nobody is asked to approve what could not be sent.
            binding.arguments(definition, known)
            return known

        return Tool(
            name=row.name,
            title=definition.get("title") or f"{row.server}: {row.remote_name}",
            description=definition["description"] or row.remote_name or row.name,
            kind=Kind(row.use),
            parameters=schema,
            validate=validate,
            run=partial(self._run, row, schema),
            permitted=_admits(row.server, identities, is_for_staff),
            untrusted=() if row.is_trusted else ("*",),
            sees_omissions=True,
            facts=facts if identities and row.use == Kind.WRITE else Tool.facts,
            fact_fields={binding.fact_name(one): {"type": "string"} for one in identities},
            # Nothing says which of them is a recipient or an amount.
            guarded=tuple(schema.get("properties", {})),
        )

    def _run(self, row: Reviewed, schema: Json, context: Context, arguments: Json) -> Json:
        is_write = row.use == Kind.WRITE
        # Not in `validate`, which may never change arguments that are stored and wait.
        sent = schemas.with_integers(schema, arguments)
        sent |= binding.for_call(row.definition, context, row.name, is_write=is_write)
        try:
            return self.send(row, context, sent)
        except UnansweredError as error:
            # Without its message, which may quote an argument.
            logger.warning("The server %s gave no result for a call of %s.", row.server, row.name)
            if is_write:
                raise UncertainError(str(error)) from None
        except UnreachableError as error:
            logger.warning("The server %s was sent no call of %s. %s", row.server, row.name, error)
        raise ToolError("unavailable", UNAVAILABLE)


def refuse_as_changed(server: str, listing: Listing) -> NoReturn:
    """For a call that was not sent, since its server now describes the tool otherwise."""
    review.take_listing(server, listing)
    raise ToolError(review.CHANGED.code, review.CHANGED.message) from None


def configured() -> dict[str, RemoteSource]:
    """By each server's name, the source whose file has it."""
    return {name: source for source in _listed() for name in source.servers()}


def _listed() -> list[RemoteSource]:
    return [source for source in sources.listed() if isinstance(source, RemoteSource)]


@lru_cache(maxsize=4096)
def _built(source: type[RemoteSource], row: Reviewed) -> Tool:
    return source().build(row)


@cache
def _admits(
    server: str, identities: tuple[binding.Identity, ...], is_for_staff: bool
) -> Callable[[User], bool]:
    """One function for all the tools that are alike in this, so that the registry asks once."""
    return lambda user: (
        Server.objects.filter(Server.admitting(user), name=server).exists()
        and (not is_for_staff or user.has_power())
        and all(binding.value_of(user, identity) for identity in identities)
    )
