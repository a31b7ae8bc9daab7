"""Kinds of argument that several tools take. Each is tidied before a reviewer sees it."""

from collections.abc import Callable
from typing import Annotated

from django.utils.translation import gettext_noop
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field
from pydantic_core import PydanticCustomError

from assistant.helpdesk import ids
from assistant.tools import Arguments


class TrimmedArguments(Arguments):
    model_config = ConfigDict(str_strip_whitespace=True)


def _id_from(tidy: Callable[[str], str]) -> BeforeValidator:
    # A model may write an id of digits as a number.
    return BeforeValidator(lambda value: tidy(str(value)) if type(value) in (str, int) else value)


def _one_line(text: str) -> str:
    if len(text.splitlines()) > 1:
        raise PydanticCustomError("one_line", gettext_noop("Write it on one line"))
    return text


OrderId = Annotated[
    str,
    Field(
        min_length=1,
        max_length=ids.MAX_LENGTH,
        description=gettext_noop("The order's id, as given."),
    ),
    _id_from(ids.tidy),
]
TicketId = Annotated[
    str,
    Field(min_length=1, max_length=ids.MAX_LENGTH, description="The ticket's id, TCK-<number>."),
    _id_from(ids.tidy_ticket),
]
Subject = Annotated[
    str,
    Field(min_length=1, max_length=200, description=gettext_noop("A summary in one line.")),
    AfterValidator(_one_line),
]
