from django.core.mail import EmailMessage


def message(to: str, subject: str, body: str, *, message_id: str = "") -> EmailMessage:
    """Plain text for one address, marked so that no out-of-office reply comes back."""
    headers = {"Auto-Submitted": "auto-generated"}
    if message_id:
        headers["Message-ID"] = message_id
    return EmailMessage(subject, body, to=[to], headers=headers)
