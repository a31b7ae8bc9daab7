"""Emailed codes.

A request does the same work for every address: it stores a row. Only the worker that sends the
mail looks whether the address is known, so neither the page nor its timing can tell.
"""

import logging
import secrets
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import get_language, gettext_noop
from django.utils.translation import gettext as _

from assistant.audit.record import record
from project import localisation, mail
from project.accounts.entrance import admission
from project.accounts.models import SignInCode, User
from project.errors import InvalidError, LimitError

logger = logging.getLogger(__name__)

DIGITS = 8
LIFETIME = timedelta(minutes=10)
GUESSES = 5
# The most codes for one address in each length of time.
LIMITS = {timedelta(minutes=10): 3, timedelta(days=1): 10}


def ask(email: str) -> SignInCode:
    now = timezone.now()
    # Stored before it is counted, so that requests in parallel count each other.
    asked = SignInCode.objects.create(email=email.lower(), language=get_language() or "")
    recent = SignInCode.objects.filter(email=asked.email)
    if any(recent.filter(created_at__gt=now - span).count() > n for span, n in LIMITS.items()):
        asked.delete()
        raise LimitError(gettext_noop("Too many codes were asked for. Please try again later."))
    _live().filter(pk=asked.pk).update(is_due=True)
    return asked


def send_due() -> None:
    """A periodic job. A code is sent at most once: whoever gets none asks for another."""
    for asked in _live().filter(is_due=True) if settings.SAYSO_SENDS_MAIL else []:
        is_known = admission.is_known(asked.email)
        code = f"{secrets.randbelow(10**DIGITS):0{DIGITS}}"
        unsent = SignInCode.objects.filter(pk=asked.pk, is_due=True)
        if unsent.update(is_due=False, hash=_hash(code) if is_known else "") and is_known:
            with localisation.using(asked.language):
                _send(asked.email, code)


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


def _send(email: str, code: str) -> None:
    context = {"name": settings.SAYSO_NAME, "code": code}
    subject = _("Your code for %(name)s") % context
    try:
        mail.message(email, subject, render_to_string("entrance/code.txt", context)).send()
    except OSError as error:
        logger.warning("A sign-in code was not sent: %s", type(error).__name__)
