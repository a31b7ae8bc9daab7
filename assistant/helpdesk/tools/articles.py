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
    note = {} if articles else {"note": "No article matches. Try other words, or offer a ticket."}
    return {"articles": articles, **note}
