"""Arguments that are filled from the signed-in requester, and that the model never sees."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from allauth.socialaccount.models import SocialAccount

from assistant.calls.gate import gate
from assistant.models import ToolCall
from assistant.remote import schemas
from assistant.tools.tool import ArgumentsError, Context, Json, ToolError
from project.accounts.customers import own_id
from project.accounts.models import Tenant, User
from project.accounts.sso.admission import Identity as Claims
from project.audit.models import Event
from project.audit.record import record
from project.core.text import json_text

Identity = Literal["customer_id", "email", "username"]

# Whoever came in one of these ways picked their username, and could have picked another person's.
NAMED_THEMSELVES = ["invitation.accepted", "user.sso_admitted"]


def value_of(user: User, identity: Identity) -> str:
    """Or "", unless somebody other than this person vouches for it."""
    match identity:
        case "customer_id":
            tenant = Tenant.objects.filter(pk=user.tenant_id or 0).first()
            return own_id(tenant.external_id) if tenant else ""
        case "email":
            address = user.email.lower()
            claims = map(Claims.of, SocialAccount.objects.filter(user=user))
            is_proved = address == user.verified_email or any(
                claim.is_verified and claim.email == address for claim in claims
            )
            return address if is_proved else ""
        case "username":
            is_own_choice = Event.objects.filter(actor_id=user.pk, kind__in=NAMED_THEMSELVES)
            return "" if is_own_choice.exists() else user.username


def letters(name: str) -> str:
    """Servers differ in which spellings they take for the same name."""
    return re.sub(r"[\W_]", "", name.casefold())


def matching(configured: Json, names: Iterable[str]) -> Json:
    """What is configured for each of these names, in whichever spelling."""
    by_letters = {letters(name): value for name, value in configured.items()}
    return {name: by_letters[letters(name)] for name in names if letters(name) in by_letters}


def refuse_inner(bound: Iterable[str], arguments: Json) -> None:
    """No argument may hold a bound name at any depth, since the server might prefer that one."""
    reserved = {letters(name): name for name in bound}
    for name, value in arguments.items():
        if found := [reserved[inner] for inner in _inner_names(value, name) if inner in reserved]:
            raise ArgumentsError({name: f"It must not hold {found[0]}, which is set for you."})


def _inner_names(value: Any, parent: str) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _inner_names(item, parent)
    elif isinstance(value, dict):
        for key, item in value.items():
            # As in `filter[customer_id]`, and `{"customer": {"id": 7}}`.
            yield from map(letters, [key, *re.split(r"[\[.]", key), parent + key])
            yield from _inner_names(item, key)


def fact_name(identity: str) -> str:
    return f"requester_{identity}"


def identities(definition: Json) -> tuple[Identity, ...]:
    return tuple(sorted(set(definition.get("bind", {}).values())))


def facts(definition: Json, user: User) -> Json:
    """The requester's values that this tool takes, as reviewers and auditors see them."""
    found = {fact_name(identity): value_of(user, identity) for identity in identities(definition)}
    if not all(found.values()):
        raise ToolError("permission_denied", "This user may not use this tool.")
    return found


def arguments(definition: Json, known: Json) -> Json:
    """Those `facts` by argument, each in the type that its schema wants."""
    schema = schemas.modern(definition["parameters"])
    checker, filled = schemas.checker(schema), {}
    for name, identity in definition.get("bind", {}).items():
        text = known[fact_name(identity)]
        # "007" is another customer than 7.
        forms: list[Any] = [text, int(text)] if re.fullmatch("0|[1-9][0-9]*", text) else [text]
        for form in [*forms, *([form] for form in forms)]:
            if not any(checker.descend(form, schema["properties"][name])):  # type: ignore[attr-defined]
                filled[name] = form
                break
        else:
            raise ToolError("permission_denied", f"The server does not take this user's {name}.")
    return filled


def for_call(definition: Json, context: Context, tool: str, *, is_write: bool) -> Json:
    """The bound arguments to send now. A write's must be the approved ones; a read's are noted."""
    if not (known := facts(definition, context.user)):
        return {}
    if not is_write:
        place: Json = {"call_id": context.call_id, "conversation_id": context.conversation_id}
        record("call.bound", actor=None, subject=context.user, tool=tool, **place, **known)
    elif call := ToolCall.objects.filter(pk=context.call_id).first():
        approved = gate().standing([call])[call.pk].facts
        if any(approved.get(name) != value for name, value in known.items()):
            raise ToolError("permission_denied", "The account changed since this was approved.")
    return arguments(definition, known)


def offered(definition: Json) -> Json:
    """The schema that the model gets."""
    schema = schemas.modern(definition["parameters"])
    if not (bound := definition.get("bind")):
        return schema
    for name in bound:
        field = schema["properties"].pop(name)
        text, place = json_text(schema), f'"#/properties/{name}"'
        if place in text:
            schema = json.loads(text.replace(place, f'"#/$defs/bound_{name}"'))
            schema.setdefault("$defs", {})[f"bound_{name}"] = field
    schema.pop("patternProperties", None)
    required = [name for name in schema.get("required", []) if name not in bound]
    # Closed, since many servers would read "Customer_ID" as "customer_id".
    return schema | {"required": required, "additionalProperties": False}
