"""The parts of a report that are copied from a result, since the model would get them wrong."""

import re
from dataclasses import replace

from assistant.providers import tool_words
from assistant.providers.local.history import Outcome, in_words
from assistant.providers.local.prompts import is_spanish
from assistant.providers.local.whole_amounts import says_left

MAX_ROWS = 10
# Left to translate it, the model calls what has been shipped "entregado", which is delivered.
SPANISH_STATUSES = {"shipped": "en camino"}


def rows(outcome: Outcome) -> str:
    """A list of several records and little else, as a line for each."""
    records = outcome.records
    if len(records) < 2 or len(outcome.fields) > 2:
        return ""
    filled = ([value for value in each.values() if value or value == 0] for each in records)
    lines = ["- " + " ".join(", ".join(map(in_words, row)).split()) for row in filled][:MAX_ROWS]
    return "\n".join(lines + ["- …"] * (len(records) > MAX_ROWS))


def to_tell(outcome: Outcome, message: str) -> Outcome:
    """Without links, which are appended, and without what is left to refund unless that was asked
    about: the model would say that it will be refunded.
    """
    if outcome.failed or not isinstance(outcome.value, dict):
        return outcome
    asked = set(tool_words.terms(message))
    told = {
        name: value
        for name, value in outcome.value.items()
        if not _is_link(value) and (not says_left(name) or asked & set(tool_words.terms(name)))
    }
    if is_spanish(message) and (status := SPANISH_STATUSES.get(str(told.get("status")))):
        told["status"] = status
    return replace(outcome, value=told)


def _is_link(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"https?://\S+", value))


def left_out(outcome: Outcome, reply: str) -> str:
    """What the user must hear and `reply` lacks: a failure, a problem, a new id or a link."""
    if outcome.failed:
        message = str(outcome.error.get("message", ""))
        told = outcome.error.get("code") in ("not_found", "invalid_arguments")
        # A reviewer's reason comes last.
        ending = re.findall(r"\w+", message.rpartition(": ")[2].lower())
        return "" if told or all(word in reply.lower() for word in ending) else message
    known = f"{reply} {in_words(outcome.arguments)}"
    fields = outcome.fields
    ids = [
        f"{key.replace('_', ' ').capitalize()}: {value}."
        for key, value in fields.items()
        if key.split("_")[-1] == "id" and isinstance(value, str | int) and str(value) not in known
    ]
    links = filter(_is_link, fields.values())
    return " ".join([*ids, *(text for text in problems(outcome) if text not in reply), *links])


def problems(outcome: Outcome) -> list[str]:
    listed = outcome.fields.get("problems")
    return list(map(in_words, listed)) if isinstance(listed, list) else []
