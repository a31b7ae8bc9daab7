import re
from dataclasses import replace

from django.conf import settings
from django.utils.translation import gettext_lazy as _
from pydantic import Field

from assistant.helpdesk import passages, search
from assistant.helpdesk.tools.arguments import TrimmedArguments
from assistant.tools import Context, ToolError, read_tool
from assistant.tools.tool import Json
from project.core.text import json_text


class Query(TrimmedArguments):
    query: str = Field(min_length=1, max_length=500, description="The question, or its key words.")


class WhichArticle(TrimmedArguments):
    article_id: int = Field(ge=1, description="From a search result.")
    part: int = Field(default=1, ge=1, description="Which part of a very long article.")


@read_tool(title=_("Search the help articles"), untrusted=("articles",), visitors=True)
def search_knowledge_base(context: Context, arguments: Query) -> Json:
    """Searches the help articles. Use when the user asks a general question: how to do something,
    or about a policy such as returns, shipping, warranty or payment. Do not use for one particular
    order or ticket. Returns the best matching sections.

    Examples: "How do I change my account details?", "What is your policy on refund times?", "¿Qué
    formas de pago aceptan?"
    """
    articles = [
        {"article_id": passage.article_id, "title": passage.article.title}
        | ({"section": passage.headings} if passage.headings else {})
        | {"text": passage.text}
        for passage in search.search(arguments.query, context.user, limit=3)
    ]
    way_out = ", or offer a ticket" if "tickets" in settings.SAYSO_HELPDESK else ""
    note = {} if articles else {"for_model": f"No article matches. Try other words{way_out}."}
    return {"articles": articles, **note}


if "orders" not in settings.SAYSO_HELPDESK:
    search_knowledge_base = replace(
        search_knowledge_base,
        description=(
            "Searches the help articles. Use when the user asks a general question: how to do "
            "something, or about a policy. Do not use for one particular ticket. Returns the best "
            'matching sections.\n\nExamples: "How do I change my account details?", "What is the '
            'policy on working from home?", "¿Cómo pido acceso?"'
        ),
    )


@read_tool(title=_("Read a help article"), untrusted=("title", "text"), visitors=True)
def read_article(context: Context, arguments: WhichArticle) -> Json:
    """Reads the whole of one help article. Use when a section that a search found is not enough.
    Do not use before searching. Returns the article's text.

    Examples: "Show me that whole article", "What else does that article say?", "Léeme el artículo
    entero"
    """
    article = search.readable(context.user).filter(pk=arguments.article_id).first()
    if article is None:
        raise ToolError("not_found", "There is no such article. Search for it first.")
    parts = _parts(article.body)
    if arguments.part > len(parts):
        raise ToolError("not_found", f"The article's last part is {len(parts)}.")
    result = {"article_id": article.pk, "title": article.title, "text": parts[arguments.part - 1]}
    if arguments.part < len(parts):
        result["for_model"] = (
            f"This is part {arguments.part} of {len(parts)}. Ask for the next to go on."
        )
    return result


def _parts(body: str) -> list[str]:
    """Each well within the size of a result, and ending with a line where it can."""
    lines = re.findall(r".{1,200}\n?|\n", body)
    limit = settings.SAYSO_MAX_RESULT_BYTES // 2
    parts = passages.packed(lines, limit, joiner="", size=lambda s: len(json_text(s).encode()))
    return list(parts) or [""]
