"""These only parse. What a message or a title may hold is for the actions to say."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, QueryDict
from django.utils.translation import gettext as _

from project.core.errors import InvalidError


class MessageForm(forms.Form):
    text = forms.CharField(required=False, strip=False)
    # Sent again with the same message, it stores nothing new.
    key = forms.CharField(required=False, max_length=255)


class PlaceForm(forms.Form):
    """Where the reader is. A value that makes no sense is ignored."""

    # The page of the conversation list.
    page = forms.IntegerField(required=False, min_value=1, max_value=1_000_000)
    # The first position of the transcript, or the entry or call that it must reach back to.
    start = forms.IntegerField(required=False, min_value=0)
    entry = forms.IntegerField(required=False, min_value=0, max_value=2**63 - 1)
    call = forms.UUIDField(required=False)
    # The position before which the page needs nothing again.
    since = forms.IntegerField(required=False, min_value=0)
    # The assistant for a new conversation.
    assistant = forms.IntegerField(required=False)
    # The conversation that is open beside the list.
    current = forms.UUIDField(required=False)
    # Words to search the list for.
    q = forms.CharField(required=False, max_length=200)


def message(request: HttpRequest) -> tuple[str, str]:
    """The composer's text and key."""
    form = MessageForm(request.POST)
    if not form.is_valid():
        raise InvalidError(_("The message holds characters that are not text."))
    return form.cleaned_data["text"], form.cleaned_data["key"]


def attachments(request: HttpRequest) -> list[UUID]:
    try:
        return [UUID(given) for given in request.POST.getlist("attachments")]
    except ValueError as error:
        raise InvalidError(_("An attachment's id must be a UUID.")) from error


def place(values: QueryDict) -> dict[str, Any]:
    form = PlaceForm(values)
    form.is_valid()
    return form.cleaned_data
