"""A result, told by copying its fields. In its own words the model drops facts and changes them."""

from collections.abc import Iterator
from typing import Any

from assistant.providers import tool_words
from assistant.providers.base import gettext_noop
from assistant.providers.local.figures import ISO_DAY
from assistant.providers.local.history import Outcome
from assistant.providers.local.wording import Wording, as_text
from project.core.ranking import stems

FOUND = gettext_noop("Here is what I found:")
RESULT = gettext_noop("Here is the result:")
NOTHING = gettext_noop("I found nothing for that.")
DONE = gettext_noop("That is done.")
PROBLEM = gettext_noop("There is a problem.")
WAITING = gettext_noop("That is not done yet. Its card shows what it is waiting for.")
NOT_FOUND = gettext_noop("Sorry, I could not find that.")
FAILED = gettext_noop("Sorry, that did not go through.")
UNKNOWN = gettext_noop(
    "We cannot tell yet whether this went through. A supervisor will check, "
    "and it will not be repeated meanwhile."
)
REJECTED = gettext_noop("A supervisor rejected this.")
CUT = gettext_noop("That is only the beginning: the whole was too long.")
YES, NO, NONE = gettext_noop("Yes"), gettext_noop("No"), gettext_noop("none")

FOR_MODEL = "for_model"
LOOKING = ("get", "list", "search")
MAX_ROWS = 10


def report(outcome: Outcome, message: str, wording: Wording) -> str:
    if outcome.waiting:
        return wording.say(WAITING)
    if outcome.failed:
        return _failure(outcome, wording)
    fields = {
        name: value
        for name, value in (outcome.fields or {"result": outcome.value}).items()
        if not _is_for_the_model(name, value, outcome)
    }
    unasked = {name for name in fields if _is_unasked_allowance(name, message, wording)}
    fields = {name: value for name, value in fields.items() if name not in unasked} or fields
    looked = tool_words.operation(outcome.tool) in LOOKING
    opening = wording.say(FOUND if looked else RESULT)
    if isinstance(problems := fields.get("problems"), list) and problems:
        opening = " ".join([wording.say(PROBLEM), *_items("problems", problems, wording)])
        # A bare "no" adds nothing to that.
        fields = {k: v for k, v in fields.items() if k != "problems" and v is not False}
    elif not any(value != [] for value in _filled(fields).values()):
        return wording.say(NOTHING if looked else DONE)
    ending = [wording.say(CUT)] if outcome.is_cut else []
    return "\n\n".join([opening, "\n".join(_lines(fields, wording)), *ending])


def _is_for_the_model(name: str, value: Any, outcome: Outcome) -> bool:
    """The application dates an action that waited overnight, and may correct a late outcome."""
    if name == "today" and tool_words.operation(outcome.tool) not in LOOKING:
        return bool(ISO_DAY.fullmatch(str(value)))
    return name == FOR_MODEL or (name == "correction" and outcome.late)


def _is_unasked_allowance(name: str, message: str, wording: Wording) -> bool:
    """Unasked, "left to refund" reads as money that is on its way."""
    label = {stem[:5] for stem in stems(wording.field(name))}
    return name.startswith("left_to_") and label.isdisjoint(stem[:5] for stem in stems(message))


def _failure(outcome: Outcome, wording: Wording) -> str:
    code, message = (str(outcome.error.get(key, "")) for key in ("code", "message"))
    if code == "unknown_outcome":
        return wording.say(UNKNOWN)
    if code == "rejected" and (reason := outcome.error.get("reason")):
        why = f"{wording.say(REJECTED)} {_inline('', {'reason': reason}, wording)}"
    else:
        why = _inline("", wording.term("error", code, message) or outcome.value, wording)
    return f"{wording.say(NOT_FOUND if code == 'not_found' else FAILED)} {why}"


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "", {})}


def _lines(fields: dict[str, Any], wording: Wording) -> Iterator[str]:
    for name, value in _filled(fields).items():
        label = f"- **{_label(name, wording)}:**"
        match value:
            case [dict(record)]:
                yield label
                yield from (f"  {line}" for line in _lines(record, wording))
            case [dict(), *_]:
                yield f"{label} {len(value)}"
                yield from (f"  - {row}" for row in _items(name, value, wording))
            case _:
                yield f"{label} {_inline(name, value, wording)}"


def _label(name: str, wording: Wording) -> str:
    label = as_text(wording.field(name))
    return label[:1].upper() + label[1:]


def _items(name: str, values: list[Any], wording: Wording) -> list[str]:
    shown = [_inline(name, value, wording) for value in values[:MAX_ROWS]]
    return [*shown, "…"] if len(values) > MAX_ROWS else shown


def _inline(name: str, value: Any, wording: Wording) -> str:
    match value:
        case dict():
            pairs = _filled(value).items()
            return " · ".join(f"{_label(k, wording)}: {_inline(k, v, wording)}" for k, v in pairs)
        case list():
            return "; ".join(_items(name, value, wording)) or wording.say(NONE)
        case bool():
            return wording.say(YES if value else NO)
    return as_text(wording.value(name, str(value)))
