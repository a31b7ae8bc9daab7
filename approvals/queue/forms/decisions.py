"""The shape of what a decision's page posts. The actions judge the content."""

from typing import Any
from uuid import UUID

from django import forms
from django.core.exceptions import BadRequest
from django.http import QueryDict

from approvals.models import Vote


class DecisionForm(forms.Form):
    decision = forms.TypedChoiceField(choices=Vote.Decision, coerce=Vote.Decision)
    digest = forms.CharField(required=False)
    # Set by an edit's preview: exactly what it showed.
    arguments = forms.JSONField(required=False)


def parsed(data: QueryDict) -> dict[str, Any]:
    """Our own pages never post what the form refuses."""
    if not (form := DecisionForm(data)).is_valid():
        raise BadRequest
    return form.cleaned_data


def ids(texts: list[str]) -> list[UUID]:
    try:
        return list(dict.fromkeys(UUID(text) for text in texts))
    except ValueError:
        raise BadRequest from None
