from typing import Any

from django import template
from django.core.paginator import Paginator

from assistant.chat.outcomes import Outcomes
from project.audit.filters import Span

register = template.Library()

PAGE_SIZE = 10


@register.inclusion_tag("assistant/outcomes.html", takes_context=True)
def did_it_help(context: template.Context, outcomes: Outcomes) -> dict[str, Any]:
    request = context["request"]
    # Without their text: reading a conversation is recorded, and this page is not.
    answers = outcomes.rated_down.values(
        "pk", "conversation_id", "created_at", "conversation__assistant__name"
    )
    page = Paginator(answers, PAGE_SIZE).get_page(request.GET.get("rated"))
    return {"request": request, "outcomes": outcomes, "page": page}


@register.simple_tag
def outcomes_in(span: Span) -> Outcomes:
    return Outcomes(span)
