"""A sum that is asked for "in full": which tool can say how much that is, and which field.

Words decide that all of it is meant. The model's odds on that are little better than chance.
"""

import re
from collections.abc import Sequence
from typing import Any

from assistant.providers import tool_words
from assistant.providers.base import ToolSpec
from assistant.providers.local.copied_arguments import details_of

REPAY = r"(ref\w*nd|reimburs|repay|repaid)\w*"
SUM = r"(amount|sum|price|cost|total|balance|money|payment|charge|order|purchase|thing|lot|\w*fund)"
SUMA = r"(importe|monto|dinero|precio|pago|pedido|cantidad|suma|compra|reembolso|devoluci[oó]n)"
# Anywhere in a request: "all" and its like say so only of a sum, unlike "all the pages are torn".
WHOLE = re.compile(
    rf"\b(in full|fully {REPAY}|100 ?%|(full|whole|entire|complete|total|remaining) {SUM}"
    rf"|all (of )?(my|the) {SUM}|(every|each) (penny|cent)|(everything|what|all) i (have )?paid"
    rf"|({REPAY}|back|me|want|waive) (it all|all of it|everything|the rest|the lot)"
    rf"|(whatever|({REPAY}|me) what)('s| is)? (left|remains)"
    rf"|{SUMA} (complet|enter|[ií]ntegr|total)\w*|tod[oa] (el|la|mi) {SUMA}|la totalidad"
    r"|por completo|lo que (pagu[eé]|queda)|(dev|reemb|quier)\w+ (todo|el total|el resto))(?!\w)",
    re.IGNORECASE,
)
# In answer to "how much?", the bare word will do.
WHOLE_IN_ANSWER = re.compile(
    r"(?<!that's )(?<!thats )(?<!eso es )"
    r"\b(all(?! (i|we|right)\b)|full|whole|entire|everything|complete|total|rest"
    r"|the lot|max|maximum|tod[oa]|enter[oa]|complet[oa]|[ií]ntegr[oa]|resto|m[aá]ximo)\b",
    re.IGNORECASE,
)
LESS = re.compile(
    r"\b(half|partial\w*|part of|except|minus|apart from|mitad|parcial|parte de|menos|salvo)\b"
    r"|(\bnot|n'?t|\bno)( (want|need|asking for|quiero|the|an?|el|un|reembolso))* "
    r"(all|full|whole|entire|everything|complet|total|in full|todo)",
    re.IGNORECASE,
)
# "Was it refunded in full?" asks for nothing to be done.
ENQUIRY = re.compile(
    r"\W*(how|when|why|is|was|has|have|did|does|do|will|cu[aá]ndo)\b", re.IGNORECASE
)
LEFT = {"left", "remain", "outstand"}
FIGURE = re.compile(r"\d+(\.\d+)?(?= [A-Z]{3}$|$)")


def is_meant(asked: Sequence[str], *, answers: bool) -> bool:
    """The latest message that speaks of a whole or a part settles it."""
    for text in (each.replace("\u2019", "'") for each in reversed(asked)):
        if LESS.search(text) or ENQUIRY.match(text):
            return False
        if WHOLE.search(text) or (answers and "?" not in text and WHOLE_IN_ANSWER.search(text)):
            return True
        answers = False
    return False


def lookup_for(action: ToolSpec, tools: Sequence[ToolSpec]) -> ToolSpec | None:
    """Of the tools that get a record by the action's own ids, the one most about the action."""
    ids = {each.name for each in details_of(action) if each.required and each.is_id}
    lookups = [
        tool
        for tool in tools
        if tool_words.terms(tool.name)[:1] == ("get",)
        and set() < set(tool.parameters.get("required", ())) <= ids
    ]
    documents = [tool_words.document(tool.name, tool.description) for tool in lookups]
    matches = tool_words.matches(tool_words.terms(action.name), documents)
    scores = [sum(match.values()) for match in matches]
    return lookups[scores.index(max(scores))] if lookups else None


def says_left(field: str) -> bool:
    return bool(LEFT.intersection(tool_words.terms(field))) or "refundable" in field.lower()


def left_for(action: ToolSpec, result: Any) -> int | float | None:
    """From a field such as `left_to_refund`, `refundable` or `remaining`. Never from a total."""
    own = {*tool_words.terms(action.name), "amount"}
    for name, value in result.items() if isinstance(result, dict) else ():
        is_ours = says_left(name) and set(tool_words.terms(name)) <= LEFT | own
        if is_ours and (figure := FIGURE.match(str(value))):
            return float(figure[0]) if figure[1] else int(figure[0])
    return None
