from typing import Any

from django import template
from django.utils.translation import gettext

from assistant.chat.presenters import transcripts
from assistant.models import Conversation, Entry, ToolCall
from assistant.providers.base import Status
from project.web import markdown

register = template.Library()
register.filter("markdown", markdown.render)
register.filter("draft_markdown", markdown.render_draft)


@register.inclusion_tag("assistant/chat/_transcript.html", takes_context=True)
def transcript(context: template.Context, conversation: Conversation) -> dict[str, Any]:
    """The latest page, read-only.

    The view must have fetched the conversation through `access.read`, and called `note_opened`.
    """
    start = transcripts.latest_start(conversation)
    shown = transcripts.build(
        conversation, start=start, viewer=context["request"].user, read_only=True
    )
    return {"request": context.get("request"), "transcript": shown}


@register.filter
def reads_behind(shown: transcripts.Transcript, answer: Entry) -> list[ToolCall]:
    return shown.cited.get(answer.pk, [])


@register.filter
def in_words(status: Status) -> str:
    values = {k: in_words(v) if isinstance(v, Status) else v for k, v in status.values.items()}
    return gettext(status.template) % values or status.message
