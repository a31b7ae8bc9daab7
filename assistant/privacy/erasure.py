"""Removing all of one person's content, for good."""

import json

from django.contrib.admin.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from assistant.calls import results, states
from assistant.calls.gate import gate
from assistant.models import Conversation, Entry, ToolCall
from assistant.models.calls import State
from assistant.tools.tool import Json, ToolError
from project.accounts.customers import tenants_of
from project.accounts.entrance import visitors
from project.accounts.last_admin import NO_ADMIN_LEFT, are_all_the_admins
from project.accounts.models import SignInCode, Tenant, User
from project.audit import erasing
from project.audit.erasing import ERASED
from project.core.database import take_turns
from project.core.errors import ConflictError
from project.core.text import json_text
from project.signals import erasing_person
from project.web.localisation import site_today

WITHDRAWN = ToolError("cancelled", "This request was withdrawn. It was not done.")


@transaction.atomic(durable=True)
def erase_person(person: User) -> int:
    """Delete an account with its content, all or nothing. Gives the number of payloads erased."""
    take_turns()
    return _erase(person)


def _erase(person: User) -> int:
    _withdraw_open_requests(person)
    erased_as_visitor = sum(map(_erase, _visits(person)))
    if are_all_the_admins([person]):
        raise ConflictError(str(NO_ADMIN_LEFT))
    person_id, names = person.pk, [person.username, person.email, person.verified_email]
    erasing_person.send(sender=None, person=person)
    Entry.objects.filter(author=person).exclude(conversation__owner=person).update(text=ERASED)
    SignInCode.objects.filter(email__in=person.addresses).delete()
    _forget_in_admin_log(person)
    _forget_as_customer(person)
    # Before their payloads are erased, since deleting an account is recorded with its name.
    person.delete()
    return erased_as_visitor + erasing.erase_person(person_id, names)


def _visits(person: User) -> set[User]:
    """Those that they brought along, and any at their address from before they had an account."""
    addresses = set() if person.is_visitor else person.addresses
    return {*person.visits.all()}.union(*map(visitors.at_address, addresses))


def replace_result(ended: ToolCall, result: Json) -> None:
    """Take somebody's words out of a call's result, and out of the conversation that got it."""
    call = states.lock(ended)
    call.result_json = json_text(result)
    call.save(update_fields=["result_json"])
    if not (conversation := call.conversation):
        return
    gate().result_erased(call)
    later = conversation.entries.filter(created_at__gte=call.ended_at)
    answer = conversation.entries.filter(kind=Entry.Kind.RESULTS, position__gt=call.step)
    if (entry := answer.order_by("position").first()) and entry in later:
        parts = json.loads(entry.parts)
        parts[call.index]["content"] = json_text(results.result(call))
        answer.filter(pk=entry.pk).update(parts=json_text(parts))
    news = later.filter(kind=Entry.Kind.UPDATE, parts__contains=f'"action_id":"{call.pk.hex}"')
    news.update(parts=json_text([results.update(call)]))

    # The model's next words pass them on, and its own items may quote them at any time.
    replies = later.filter(kind=Entry.Kind.MODEL)
    if relayed := replies.exclude(text="").order_by("position").first():
        replies.filter(pk=relayed.pk).update(text=ERASED)
    replies.update(items="")
    Conversation.objects.filter(pk=conversation.pk).update(segment_start=F("length"))


def _withdraw_open_requests(person: User) -> None:
    """Also locks their work, which keeps workers from claiming any until it is gone."""
    list(person.conversations.select_for_update().values("pk"))
    unsettled = person.calls.filter(Q(ended_at=None) | Q(state=State.UNKNOWN))
    calls = [states.lock(call) for call in unsettled.order_by("created_at")]
    person.lock()
    if any(call.state == State.UNKNOWN for call in calls):
        raise ConflictError(_("One of their calls has an unknown outcome. Settle it first."))
    # A worker that is under way would record their name again afterwards.
    is_answering = person.conversations.filter(lease__isnull=False, due_at__gt=Now()).exists()
    if is_answering or not all(call.can_be_cancelled for call in calls):
        raise ConflictError(_("The assistant is working for them just now. Try again shortly."))
    for call in calls:
        states.move(call, State.CANCELLED, result=WITHDRAWN.result)


def _forget_as_customer(person: User) -> None:
    """Their tenants stay, for the orders' sake, but without their address or name."""
    addresses = person.addresses
    for tenant in tenants_of(person).select_for_update(no_key=True):
        has_their_address = tenant.email in addresses
        is_theirs_alone = has_their_address and not tenant.users.exclude(pk=person.pk).exists()
        if is_theirs_alone or tenant.name.lower() in {*addresses, person.get_full_name().lower()}:
            tenant.name = tenant.external_id or ERASED
            _forget_in_admin_log(tenant)
        if has_their_address:
            # Dated, so that importing an older order does not bring it back.
            tenant.email, tenant.email_as_of = "", site_today()
        tenant.save()


def _forget_in_admin_log(row: User | Tenant) -> None:
    kind = ContentType.objects.get_for_model(row)
    LogEntry.objects.filter(content_type=kind, object_id=row.pk).update(object_repr=ERASED)
