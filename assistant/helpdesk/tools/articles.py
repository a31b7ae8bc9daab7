from dataclasses import replace

from django.conf import settings
from django.utils.translation import gettext_lazy as _
from pydantic import Field

from assistant.helpdesk import search
from assistant.helpdesk.tools.arguments import TrimmedArguments
from assistant.tools import Context, read_tool
from assistant.tools.tool import Json


class Query(TrimmedArguments):
    query: str = Field(min_length=1, max_length=500, description="The question, or its key words.")


@read_tool(title=_("Search the help articles"), untrusted=("articles",))
def search_knowledge_base(context: Context, arguments: Query) -> Json:
    """Searches the help articles. Use when the user asks a general question: how to do something,
    or about a policy such as returns, shipping, warranty or payment. Do not use for one particular
    order or ticket. Returns the best matching articles.

    Examples: "How do I change my account details?", "What is your policy on refund times?", "¿Qué
    formas de pago aceptan?"
    """
    articles = [
        {"title": article.title, "text": search.excerpt(article, arguments.query)}
        for article in search.search(arguments.query, limit=3)
    ]
    way_out = ", or offer a ticket" if "tickets" in settings.SAYSO_HELPDESK else ""
    note = {} if articles else {"note": f"No article matches. Try other words{way_out}."}
    return {"articles": articles, **note}


if "orders" not in settings.SAYSO_HELPDESK:
    search_knowledge_base = replace(
        search_knowledge_base,
        description=(
            "Searches the help articles. Use when the user asks a general question: how to do "
            "something, or about a policy. Do not use for one particular ticket. Returns the best "
            'matching articles.\n\nExamples: "How do I change my account details?", "What is the '
            'policy on working from home?", "¿Cómo pido acceso?"'
        ),
    )
