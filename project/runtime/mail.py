from django.core.mail import EmailMessage

from project.core.addresses import in_ascii


def message(to: str, subject: str, body: str, *, message_id: str = "") -> EmailMessage:
    """Plain text for one address, marked so that no out-of-office reply comes back."""
    headers = {"Auto-Submitted": "auto-generated"}
    if message_id:
        headers["Message-ID"] = message_id
    return EmailMessage(subject, body, to=[in_ascii(to)], headers=headers)
