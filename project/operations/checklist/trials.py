"""The checks that use the network. They run only when asked for, and their results are kept."""

import smtplib
from collections.abc import Callable

from django.conf import settings
from django.core import mail
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from assistant.profiles import language_models
from assistant.providers.base import ProviderError, ProviderSetupError, Request, UserTurn
from project.audit import checkpoints, offsite
from project.core.text import storable
from project.operations.models import Trial

MAIL_SETTINGS = ["HOST", "PORT", "HOST_USER", "HOST_PASSWORD", "USE_TLS", "USE_SSL"]
TRIED = {
    "model": ["SAYSO_MODEL"],
    "mail": [f"EMAIL_{name}" for name in MAIL_SETTINGS],
    "checkpoints": ["SAYSO_CHECKPOINT_EMAIL", "SAYSO_CHECKPOINT_WEBHOOK", "EMAIL_HOST"],
}


def is_hosted() -> bool:
    return bool(settings.SAYSO_MODEL) and not settings.SAYSO_MODEL.startswith("local:")


def run() -> None:
    if is_hosted():
        _keep("model", _try_model)
    if settings.SAYSO_SENDS_MAIL:
        _keep("mail", _try_mail)
    if settings.SAYSO_CHECKPOINT_EMAIL or settings.SAYSO_CHECKPOINT_WEBHOOK:
        _keep("checkpoints", _try_checkpoints)


def problem(service: str) -> str:
    trial = Trial.objects.filter(service=service, fingerprint=_fingerprint(service)).first()
    if trial is None:
        return _("Not tried yet with these settings. Run `setup`, or press Check again.")
    return trial.problem


def _keep(service: str, attempt: Callable[[], str]) -> None:
    result = {"fingerprint": _fingerprint(service), "problem": storable(attempt())}
    Trial.objects.update_or_create(service=service, defaults=result)


def _fingerprint(service: str) -> str:
    tried = [getattr(settings, name) for name in TRIED[service]]
    return salted_hmac("trial", repr(tried), algorithm="sha256").hexdigest()


def _try_model() -> str:
    request = Request(system="Answer in one word.", turns=[UserTurn("Say OK.")], timeout=30)
    try:
        list(language_models.provider(settings.SAYSO_MODEL).stream(request))
    except ProviderSetupError as error:
        return str(error)
    except ProviderError as error:
        message = _("It did not answer. Check SAYSO_MODEL, its key and its base URL. %(cause)s")
        return message % {"cause": (error.detail or str(error))[:300]}
    return ""


def _try_mail() -> str:
    try:
        # Opening it connects, starts TLS and signs in. Nothing is sent.
        with mail.get_connection():
            return ""
    except smtplib.SMTPAuthenticationError:
        return _("The mail server refused the user or password in EMAIL_URL.")
    except (OSError, UnicodeError) as error:
        message = _("The mail server was not reached. Check EMAIL_URL's scheme, host and port.")
        return f"{message} {error}"


def _try_checkpoints() -> str:
    try:
        newest = checkpoints.make() or checkpoints.latest()
    except checkpoints.WrongKeyError as error:
        return error.message
    if newest and offsite.send_now(newest):
        return ""
    return _(
        "A checkpoint did not arrive. Check SAYSO_CHECKPOINT_EMAIL and SAYSO_CHECKPOINT_WEBHOOK."
    )
