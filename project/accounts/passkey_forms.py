"""allauth's forms for passkeys, with the labels that it leaves in English."""

from typing import Any

from allauth.mfa.webauthn import forms as allauth
from django import forms
from django.utils.translation import gettext_lazy as _


class AddForm(allauth.AddWebAuthnForm):
    name = forms.CharField(label=_("Name"), required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["passwordless"].label = _("Passwordless")


class EditForm(allauth.EditWebAuthnForm):
    name = forms.CharField(label=_("Name"))
