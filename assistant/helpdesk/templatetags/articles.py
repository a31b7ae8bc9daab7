from collections.abc import Iterable
from typing import Any

from django import template

from assistant.helpdesk.tools.articles import read_article, search_knowledge_base
from assistant.models import ToolCall
from assistant.tools.tool import Json

MAX_LINKS = 5

register = template.Library()


@register.inclusion_tag("assistant/helpdesk/chat/_articles.html")
def article_links(calls: Iterable[ToolCall]) -> dict[str, Any]:
    """The articles that one turn's calls gave the model, those that it read whole first."""
    read: list[Json] = []
    found: list[tuple[int, Json]] = []
    for call in calls:
        if call.tool == read_article.name:
            read.append(call.result or {})
        elif call.tool == search_knowledge_base.name:
            found += enumerate((call.result or {}).get("articles", []))
    # Every search's best comes before any search's second.
    results = read + [result for _rank, result in sorted(found, key=lambda ranked: ranked[0])]
    titles = {result["article_id"]: result["title"] for result in results if "article_id" in result}
    return {"links": list(titles.items())[:MAX_LINKS]}
