"""A tool's objections to an edit, each in a person's words and with the part that it is about."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, get_args

from django.utils.translation import gettext, ngettext_lazy
from django.utils.translation import gettext_lazy as _
from jsonschema import ValidationError
from pydantic_core import ErrorDetails
from pydantic_core.core_schema import ErrorType
from referencing.exceptions import Unresolvable

from approvals.actions.edit import RefusedEditError
from approvals.queue.forms.parts import Key, Part
from assistant.remote.schemas import checker
from project.core.errors import InvalidError

# By JSON Schema's keyword, type or format, where it has one.
WORDS = {
    "required": _("Fill this in."),
    "minimum": _("Enter %(limit)s or more."),
    "maximum": _("Enter %(limit)s or less."),
    "exclusiveMinimum": _("Enter more than %(limit)s."),
    "exclusiveMaximum": _("Enter less than %(limit)s."),
    "multipleOf": _("Enter a multiple of %(limit)s."),
    "minLength": ngettext_lazy(
        "Use at least %(limit)s character.", "Use at least %(limit)s characters.", "limit"
    ),
    "maxLength": ngettext_lazy(
        "Use at most %(limit)s character.", "Use at most %(limit)s characters.", "limit"
    ),
    "minItems": ngettext_lazy(
        "This needs at least %(limit)s row.", "This needs at least %(limit)s rows.", "limit"
    ),
    "maxItems": ngettext_lazy(
        "This may have at most %(limit)s row.", "This may have at most %(limit)s rows.", "limit"
    ),
    "places": ngettext_lazy(
        "Use at most %(limit)s decimal place.", "Use at most %(limit)s decimal places.", "limit"
    ),
    "digits": ngettext_lazy(
        "Use at most %(limit)s digit.", "Use at most %(limit)s digits.", "limit"
    ),
    "whole": ngettext_lazy(
        "Use at most %(limit)s digit before the point.",
        "Use at most %(limit)s digits before the point.",
        "limit",
    ),
    "uniqueItems": _("No two rows may be the same."),
    "pattern": _("This is not in the form that the tool expects: %(limit)s"),
    "enum": _("Choose one of the values that are offered."),
    "additionalProperties": _("The tool does not take this. Remove it."),
    "integer": _("Enter a whole number."),
    "number": _("Enter a number with a point and no commas, such as 1250.50."),
    "date": _("Give a date, such as 2030-01-31."),
    "date-time": _("Give a date and a time, such as 2030-01-31T09:30:00Z."),
    "time": _("Give a time, such as 09:30."),
    "past": _("This must be in the past."),
    "future": _("This must be in the future."),
    "email": _("Enter an email address, such as name@example.com."),
    "uri": _("Enter a whole web address, such as https://example.com."),
}
OTHERWISE = _("The tool does not accept this value.")
# Pydantic's types of error: the key in `WORDS`, and where the error's context has the limit.
PYDANTIC = {
    "missing": ("required", ""),
    "greater_than_equal": ("minimum", "ge"),
    "less_than_equal": ("maximum", "le"),
    "greater_than": ("exclusiveMinimum", "gt"),
    "less_than": ("exclusiveMaximum", "lt"),
    "multiple_of": ("multipleOf", "multiple_of"),
    "string_too_short": ("minLength", "min_length"),
    "string_too_long": ("maxLength", "max_length"),
    "too_short": ("minItems", "min_length"),
    "too_long": ("maxItems", "max_length"),
    "decimal_max_places": ("places", "decimal_places"),
    "decimal_max_digits": ("digits", "max_digits"),
    "decimal_whole_digits": ("whole", "whole_digits"),
    "string_pattern_mismatch": ("pattern", "pattern"),
    "extra_forbidden": ("additionalProperties", ""),
    **dict.fromkeys(["enum", "literal_error", "union_tag_invalid"], ("enum", "")),
    "union_tag_not_found": ("required", ""),
    **dict.fromkeys(["date_past", "datetime_past"], ("past", "")),
    **dict.fromkeys(["date_future", "datetime_future"], ("future", "")),
}

Objection = tuple[Part, str]


def objections(error: InvalidError, root: Part) -> Iterator[Objection]:
    if isinstance(error, RefusedEditError) and error.details:
        found = [each for detail in error.details for each in _from_pydantic(detail, root)]
        yield from found or [(root, str(OTHERWISE))]
        return
    # Any other tool gives only sentences for a model, so its schema is asked what they mean.
    explained: dict[str, list[Objection]] = {}
    with suppress(Unresolvable, RecursionError):
        for fault in checker(root.root).iter_errors(root.value) if error.fields else []:
            place = ".".join(map(str, fault.absolute_path))
            explained.setdefault(place, []).extend(_from_schema(fault, root))
    for place, text in (error.fields or {"": error.message}).items():
        yield from explained.get(place) or [(_find(root, place.split("."))[0], gettext(text))]


def _from_pydantic(detail: ErrorDetails, root: Part) -> Iterator[Objection]:
    part, passed = _find(root, detail["loc"])
    kind, context = detail["type"], detail.get("ctx", {})
    if any(step in _other_kinds(holder) for holder, step in passed):
        return
    if kind.startswith("union_tag"):
        part = part.children.get(context["discriminator"].strip("'"), part)
    if kind in ("value_error", "assertion_error") and "error" in context:
        yield part, gettext(str(context["error"])) or str(OTHERWISE)
    elif kind not in get_args(ErrorType):
        # The tool's author wrote it.
        yield part, gettext(detail["msg"])
    else:
        keyword, limit = PYDANTIC.get(kind, ("", ""))
        yield part, _words(part, keyword, context.get(limit))


def _from_schema(fault: ValidationError, root: Part) -> Iterator[Objection]:
    part = _find(root, list(fault.absolute_path))[0]
    keyword, limit = str(fault.validator), fault.validator_value
    if fault.context:
        # No alternative fits. The one that was meant has the right type, and the fewest faults.
        branches: dict[Any, list[ValidationError]] = {}
        for inner in fault.context:
            branches.setdefault(inner.relative_schema_path[0], []).append(inner)
        for inner in min(branches.values(), key=_distance):
            yield from _from_schema(inner, root)
    elif keyword == "required":
        missing = [part.children.get(name) for name in fault.validator_value]  # type: ignore[union-attr]
        yield from ((m, _words(m, keyword)) for m in missing if m and not m.is_given)
    elif keyword == "additionalProperties":
        extra = [child for child in part.children.values() if child.is_extra]
        yield from ((child, _words(child, keyword)) for child in extra)
    else:
        yield part, _words(part, "enum" if keyword == "const" else keyword, limit)


def _distance(faults: list[ValidationError]) -> tuple[bool, bool, int]:
    is_other_type = any(fault.validator == "type" and not fault.path for fault in faults)
    return is_other_type, any(fault.validator == "const" for fault in faults), len(faults)


def _words(part: Part, keyword: str, limit: Any = None) -> str:
    if part.value in (None, "") and keyword != "additionalProperties":
        keyword = "required"
    if keyword not in WORDS:
        # It could not be read as what it should be, so say what that is.
        expected = (option.get("format") or option.get("type") for option in part.options)
        keyword = next((name for name in expected if name in WORDS), "")
    return WORDS.get(keyword, OTHERWISE) % {"limit": limit}


def _find(part: Part, steps: Sequence[Key]) -> tuple[Part, list[tuple[Part, Key]]]:
    """The part at a path, and the steps that name none: Pydantic adds each union's member."""
    if not steps:
        return part, []
    child = part.children.get(str(steps[0]))
    # A member may be named like one of its own fields, so where it leads must be tried.
    if child and (not (through := _find(child, steps[1:]))[1] or len(part.options) < 2):
        return through
    found, passed = _find(part, steps[1:])
    return through if child and found is part else (found, [(part, steps[0]), *passed])


def _other_kinds(part: Part) -> set[str]:
    """The names of the models that an object could have been, and is not."""
    own = part.schema.get("title", "")
    return {str(option.get("title", own)) for option in part.options} - {own} if own else set()
