"""What each channel sends: the kind of action and a link, and never an argument's value."""

import base64
import hmac
import html
import time
from collections.abc import Sequence

import httpx2
from django.conf import settings
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals.notifications.topics import Notification, Topic
from assistant.models.calls import State
from assistant.tools import registry
from project.core.text import json_text
from project.runtime import mail

# Past this many, a message gives a count and a link to the queue.
LISTED = 20
TIMEOUT_SECONDS = 15
WIDE_AT = "\N{FULLWIDTH COMMERCIAL AT}"


def send_mail(batch: Sequence[Notification]) -> None:
    lines = _lines(batch)
    several = _("%(count)s updates on requests") % {"count": len(lines)}
    subject = f"[{settings.SAYSO_NAME}] {lines[0][0] if len(lines) == 1 else several}"
    body = render_to_string("approvals/notifications/news.txt", {"lines": _shortened(lines)})
    if person := batch[0].message.recipient:
        mail.message(person.email, subject, body).send()


def send_to_slack(batch: Sequence[Notification]) -> None:
    # Slack reads mentions and links between < and >. Its imitators also read a bare @channel.
    lines = [
        f"{html.escape(text, quote=False).replace('@', WIDE_AT)} {link}"
        for text, link in _shortened(_lines(batch))
    ]
    message = {"text": "\n".join(lines), "mrkdwn": False, "unfurl_links": False}
    _post(settings.SAYSO_SLACK_URL, json_text(message), {})


def send_webhook(row: Notification) -> None:
    """As https://www.standardwebhooks.com specifies."""
    data = {
        "request_id": row.request.pk,
        "call_id": row.request.call_id,
        "tool": row.request.call.tool,
        "state": row.call_state,
        "url": settings.SAYSO_PUBLIC_URL + row.request.get_absolute_url(),
    }
    body = json_text({"type": row.topic, "timestamp": row.message.created_at, "data": data})
    message_id, now = f"msg_{row.message.pk.hex}", str(int(time.time()))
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


def _lines(batch: Sequence[Notification]) -> list[tuple[str, str]]:
    """A text and a link for each, without repeats."""
    return list(
        dict.fromkeys((_text(row), settings.SAYSO_PUBLIC_URL + _path(row)) for row in batch)
    )


def _shortened(lines: list[tuple[str, str]]) -> list[tuple[str, str]]:
    if len(lines) <= LISTED:
        return lines
    rest = _("And %(count)s more") % {"count": len(lines) - LISTED}
    return [*lines[:LISTED], (rest, settings.SAYSO_PUBLIC_URL + reverse("approvals:queue"))]


def _text(row: Notification) -> str:
    tool = registry.get(row.request.call.tool)
    # A title can come from another server, and ends up in a header.
    title = " ".join(str(tool.title if tool else row.request.call.tool).split())[:100]
    text = f"{row.topic.label}: {title}"
    return f"{text} ({State(row.call_state).label})" if row.topic == Topic.ENDED else text


def _path(row: Notification) -> str:
    conversation = row.request.call.conversation
    if conversation and row.topic in (Topic.QUESTION, Topic.ENDED):
        return reverse("assistant:conversation", args=[conversation.pk])
    return row.request.get_absolute_url()
