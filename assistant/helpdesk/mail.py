"""Sending one email, and knowing whether it went."""

import smtplib
from contextlib import suppress
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import get_connection

from assistant.helpdesk.models import OutboxMessage
from project.accounts.models import User
from project.runtime import mail


class NotSentError(Exception):
    """The message certainly did not go. After any other error, it may have."""


def is_available() -> bool:
    return settings.SAYSO_SENDS_MAIL or settings.SAYSO_DEMO


def address_of(user: User) -> str:
    """Blank if no mail can reach them."""
    return (user.verified_email or user.email) if is_available() else ""


def send(*, to: str, subject: str, body: str, key: str, user: User) -> None:
    """Send by SMTP or, with no mail server, to the outbox. `key` makes the Message-ID."""
    if not settings.SAYSO_SENDS_MAIL:
        OutboxMessage.objects.create(user=user, to=to, subject=subject, body=body)
        return
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    message = mail.message(to, subject, body, message_id=f"<{key}@{domain}>")
    connection = get_connection()
    try:
        try:
            connection.open()
        except OSError as error:
            raise NotSentError(
                "The mail server could not be reached, or turned us away."
            ) from error
        connection.send_messages([message])
    except smtplib.SMTPRecipientsRefused as error:
        raise NotSentError("The mail server refused the recipient's address.") from error
    except (smtplib.SMTPHeloError, smtplib.SMTPSenderRefused, smtplib.SMTPDataError) as error:
        # smtplib raises these for an answer that it cannot read, too.
        if 400 <= error.smtp_code < 600:
            raise NotSentError("The mail server refused the message.") from error
        raise
    finally:
        # By now the server has taken the message or not, whatever it makes of QUIT.
        with suppress(OSError):
            connection.close()
