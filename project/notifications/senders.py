"""What each channel sends: the kind of news and a link, and never anybody's words."""

import base64
import hmac
import html
import time
from collections.abc import Sequence
from typing import Any

import httpx2
from django.conf import settings
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext as _

from project.core.text import json_text
from project.notifications.news import News
from project.runtime import mail
from project.runtime.models import Message

# Past this many, a message gives a count and a link to a list.
LISTED = 20
TIMEOUT_SECONDS = 15
WIDE_AT = "\N{FULLWIDTH COMMERCIAL AT}"


def send_mail(batch: Sequence[News[Any]]) -> None:
    lines = _lines(batch)
    several = _("%(count)s updates") % {"count": len(lines)}
    subject = f"[{settings.SAYSO_NAME}] {lines[0][0] if len(lines) == 1 else several}"
    listed = _shortened(lines, batch[-1])
    body = render_to_string("project/notifications/news.txt", {"lines": listed})
    if person := batch[0].message.recipient:
        mail.message(person.email, subject, body).send()


def send_to_slack(batch: Sequence[News[Any]]) -> None:
    # Slack reads mentions and links between < and >. Its imitators also read a bare @channel.
    lines = [
        f"{html.escape(text, quote=False).replace('@', WIDE_AT)} {link}"
        for text, link in _shortened(_lines(batch), batch[-1])
    ]
    message = {"text": "\n".join(lines), "mrkdwn": False, "unfurl_links": False}
    _post(settings.SAYSO_SLACK_URL, json_text(message), {})


def send_webhook(message: Message, data: dict[str, Any]) -> None:
    """As https://www.standardwebhooks.com specifies."""
    event = {"type": message.details["topic"], "timestamp": message.created_at, "data": data}
    body, message_id, now = json_text(event), f"msg_{message.pk.hex}", str(int(time.time()))
    mac = hmac.digest(settings.SAYSO_WEBHOOK_KEY, f"{message_id}.{now}.{body}".encode(), "sha256")
    headers = {
        "webhook-id": message_id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(mac).decode()}",
    }
    _post(settings.SAYSO_WEBHOOK_URL, body, headers)


def _post(url: str, body: str, headers: dict[str, str]) -> None:
    headers = {"content-type": "application/json", **headers}
    # Streamed, so that the answer's body, however long, is never read.
    with httpx2.stream(
        "POST", url, content=body, headers=headers, timeout=TIMEOUT_SECONDS
    ) as reply:
        reply.raise_for_status()


def _lines(batch: Sequence[News[Any]]) -> list[tuple[str, str]]:
    """A text and a link for each, without repeats."""
    return list(dict.fromkeys((n.text(), settings.SAYSO_PUBLIC_URL + n.path()) for n in batch))


def _shortened(lines: list[tuple[str, str]], last: News[Any]) -> list[tuple[str, str]]:
    if len(lines) <= LISTED:
        return lines
    rest = _("And %(count)s more") % {"count": len(lines) - LISTED}
    return [*lines[:LISTED], (rest, settings.SAYSO_PUBLIC_URL + reverse(last.list_page))]
