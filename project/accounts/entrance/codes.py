"""Emailed codes.

A request does the same work for every address: it stores a row. Only the worker that sends the
mail looks whether the address is known, so neither the page nor its timing can tell.
"""

import secrets
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import get_language, gettext_lazy, gettext_noop
from django.utils.translation import gettext as _

from project.accounts.entrance import admission
from project.accounts.models import SignInCode, User
from project.audit.record import record
from project.core.addresses import spellings
from project.core.errors import InvalidError, LimitError
from project.runtime import mail, outbox
from project.runtime.models import Message
from project.web import localisation

DIGITS = 8
LIFETIME = timedelta(minutes=10)
GUESSES = 5
# The most codes for one address in each length of time.
LIMITS = {timedelta(minutes=10): 3, timedelta(days=1): 10}
TOO_MANY = gettext_noop("Too many codes were asked for. Please try again later.")


def ask(email: str) -> SignInCode:
    now = timezone.now()
    # Stored before it is counted, so that requests in parallel count each other.
    asked = SignInCode.objects.create(email=email.lower(), language=get_language() or "")
    recent = SignInCode.objects.filter(email__in=spellings(email))
    if any(recent.filter(created_at__gt=now - span).count() > n for span, n in LIMITS.items()):
        asked.delete()
        raise LimitError(TOO_MANY)
    Message.objects.create(kind=MAIL.name, details={"asked": str(asked.pk)})
    return asked


def forget_old() -> None:
    """A periodic job, since the rows hold strangers' addresses."""
    SignInCode.objects.filter(created_at__lt=timezone.now() - max(LIMITS)).delete()


def redeem(asked_id: str, typed: str) -> User:
    """`asked_id` comes from the session, so a code works only in the browser that asked."""
    asked = _live().filter(pk=asked_id, guesses__lt=GUESSES)
    if not asked.update(guesses=F("guesses") + 1):
        raise InvalidError(_("This code has expired, or was mistyped too often. Ask for another."))
    code = "".join(typed.replace("-", " ").split())
    with transaction.atomic(durable=True):
        if not SignInCode.objects.filter(pk=asked_id, hash=_hash(code)).update(hash=""):
            raise InvalidError(_("That code is not right."))
        email = SignInCode.objects.get(pk=asked_id).email
        user = admission.admit(email)
        record("customer.admitted", actor=user, by="code", email=email)
    return user


def _live() -> QuerySet[SignInCode]:
    return SignInCode.objects.filter(created_at__gt=timezone.now() - LIFETIME)


def _hash(code: str) -> str:
    return salted_hmac("sign-in code", code, algorithm="sha256").hexdigest()


def _send(messages: list[Message]) -> None:
    for asked in _live().filter(pk=messages[0].details["asked"]):
        if admission.may_have_code(asked.email):
            code = f"{secrets.randbelow(10**DIGITS):0{DIGITS}}"
            SignInCode.objects.filter(pk=asked.pk).update(hash=_hash(code))
            context = {"name": settings.SAYSO_NAME, "code": code}
            with localisation.using(asked.language):
                body = render_to_string("project/accounts/entrance/code.txt", context)
                mail.message(asked.email, _("Your code for %(name)s") % context, body).send()


# A code is made as it is sent, and at most once: whoever gets none asks for another.
MAIL = outbox.Kind(
    name="sign_in_code", label=gettext_lazy("Sign-in code"), send=_send, pauses=(), poll_seconds=1
)
