"""What a tool is, wherever it comes from."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self
from uuid import UUID

from django.db import models
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise
from pydantic_core import ErrorDetails, PydanticKnownError
from pydantic_core.core_schema import ErrorType

from project.accounts.models import User
from project.core.text import canonical, sha256

Json = dict[str, Any]

# Only the application calls this one, to tell the model of a late outcome.
ACTION_UPDATE = "action_update"
MAX_ERROR_CHARACTERS = 2500


class Kind(models.TextChoices):
    READ = "read", _("Read")
    WRITE = "write", _("Write")


class Effect(models.TextChoices):
    """How a write is kept from happening twice."""

    # It commits together with its result.
    DATABASE = "database", _("In this database")
    # The other side drops repeats of `Context.idempotency_key`, so it can be retried.
    IDEMPOTENT = "idempotent", _("Outside, with an idempotency key")
    # It is never retried. If its result is lost, a person settles it.
    OUTSIDE = "outside", _("Outside")


@dataclass(frozen=True)
class Context:
    """Who a tool acts as: always the requester, as their account stands now."""

    user: User
    call_id: UUID
    conversation_id: UUID | None = None

    @property
    def idempotency_key(self) -> str:
        return str(self.call_id)


class ToolError(Exception):
    """A definite refusal: raise it only when nothing was done. The model reads the message."""

    def __init__(self, code: str, message: str, *, retry_after_seconds: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.retry_after_seconds = retry_after_seconds

    @property
    def result(self) -> Json:
        error: Json = {"code": self.code, "message": self.message[:MAX_ERROR_CHARACTERS]}
        if self.retry_after_seconds is not None:
            error["retry_after_seconds"] = self.retry_after_seconds
        return {"error": error}


class UnfinishedError(Exception):
    """The tool crashed or ran out of time, so what it did is not known."""

    def __init__(self, error: ToolError) -> None:
        super().__init__(error.message)
        self.error = error


class UncertainError(Exception):
    """The other side reported a fault, and may have acted first. People read the message."""


class ArgumentsError(ToolError):
    def __init__(self, problems: dict[str, str], details: Sequence[ErrorDetails] = ()) -> None:
        """`problems` maps each field at fault, or "" for the whole, to what is wrong.

        `details` is Pydantic's account of the same, from which it is worded for people.
        """
        listed = "; ".join(f"{name}: {text}" if name else text for name, text in problems.items())
        super().__init__("invalid_arguments", f"Invalid arguments. {listed}")
        self.problems, self.details = problems, details

    @classmethod
    def breaking(cls, name: str, rule: ErrorType, **terms: Any) -> Self:
        """For one of Pydantic's rules, whose terms only the facts could tell."""
        text = PydanticKnownError(rule, terms).message()
        return cls(
            {name: text}, [ErrorDetails(type=rule, loc=(name,), msg=text, input=None, ctx=terms)]
        )


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    # For people, where the description is for the model.
    title: StrOrPromise
    description: str
    kind: Kind
    # A JSON Schema.
    parameters: Json
    # Returns the arguments with defaults filled in, or raises `ArgumentsError`.
    validate: Callable[[Json], Json]
    run: Callable[[Context, Json], Any]
    # Turns valid arguments into those that are stored: a bare number into its record's id, say.
    resolve: Callable[[Context, Json], Json] = lambda context, arguments: arguments
    permitted: Callable[[User], bool] = lambda user: True
    # Whether people who have not signed in may use it. Only a read can say so.
    visitors: bool = False
    # Arguments that are masked in the audit record.
    sensitive: tuple[str, ...] = ()
    # Paths of the result's fields that outsiders write, such as "reviews.text" or "*".
    untrusted: tuple[str, ...] = ()
    # Whether `run` can tell an argument that is null from one that was left out.
    sees_omissions: bool = False

    # The rest concerns writes.
    effect: Effect = Effect.OUTSIDE
    # Runs before `facts`, except inside the effect's transaction. A `DATABASE` tool asks another
    # system here, where no transaction is open, and stores the answer for its facts to read.
    fetch: Callable[[Context, Json], None] = lambda context, arguments: None
    # What the action depends on: shown to reviewers, and compared again just before it runs.
    # It raises `ToolError` for an action that could not run, or is not the requester's to ask.
    facts: Callable[[Context, Json], Json] = lambda context, arguments: {}
    # Further facts for rules alone, from the arguments, the facts, and the arguments of the
    # tenant's other unfinished calls of this tool. A change in them makes nothing stale.
    totals: Callable[[Json, Json, list[Json]], Json] = lambda arguments, facts, pending: {}
    # JSON Schemas of the facts and the totals, by name.
    fact_fields: Json = field(default_factory=dict)
    # Facts that are shown but not digested, so that a change in them voids no vote.
    background: tuple[str, ...] = ()
    # Facts that the requester may see too.
    public: tuple[str, ...] = ()
    # These three take the arguments, the facts, and whether to keep to the public facts.
    summary: Callable[[Json, Json, bool], str] = lambda arguments, facts, is_public: ""
    # By path, a name for each value that the tool has checked.
    vouches: Callable[[Json, Json, bool], Json] = lambda arguments, facts, is_public: {}
    # By path, the record's present value that each argument would replace.
    replaces: Callable[[Json, Json, bool], Json] = lambda arguments, facts, is_public: {}
    # From its result, a few words in place of "Succeeded", such as "Approved, not yet paid".
    # Mail has them too, so they must hold no values.
    outcome: Callable[[Json], StrOrPromise] = lambda result: ""
    # Recipients, orders and amounts: reviewers are warned if one may have been planted.
    guarded: tuple[str, ...] = ()
    # Shows `arguments` and `facts` in readable form.
    template: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", self.name) or self.name == ACTION_UPDATE:
            raise ValueError(f"{self.name!r} cannot be the name of a tool.")
        if not self.description:
            raise ValueError(f"The tool {self.name} needs a description.")
        if unknown := {*self.sensitive, *self.guarded} - set(self.parameters.get("properties", {})):
            raise ValueError(f"The tool {self.name} has no argument named {min(unknown)}.")
        if unknown := {*self.background, *self.public} - set(self.fact_fields):
            raise ValueError(f"The tool {self.name} has no fact named {min(unknown)}.")
        if self.visitors and self.kind != Kind.READ:
            raise ValueError(f"The tool {self.name} is a write, so visitors cannot have it.")
        if isinstance(self.untrusted, str):
            raise ValueError(f"The tool {self.name} must give `untrusted` as a tuple of paths.")

    @property
    def has_facts(self) -> bool:
        return self.facts is not Tool.facts

    def digested(self, facts: Json) -> Json:
        return {name: value for name, value in facts.items() if name not in self.background}

    @cached_property
    def definition_hash(self) -> str:
        definition = [self.name, self.description, self.kind, self.effect, self.parameters]
        return sha256(canonical(definition))
