from typing import Any, cast

from allauth.account.decorators import reauthentication_required
from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from project.accounts import tokens
from project.accounts.models import Scope, User
from project.accounts.request_types import SignedInRequest


def _lifetimes() -> list[tuple[int, str]]:
    return [
        (days, ngettext("%(count)s day", "%(count)s days", days) % {"count": days})
        for days in [7, 30, tokens.DEFAULT_DAYS, tokens.MAX_DAYS]
    ]


class TokenForm(forms.Form):
    name = forms.CharField(label=_("What is it for?"), max_length=80)
    scopes = forms.MultipleChoiceField(
        label=_("What may it do?"),
        widget=forms.CheckboxSelectMultiple(attrs={"class": "options"}),
        error_messages={"required": _("Tick at least one.")},
    )
    days = forms.TypedChoiceField(
        label=_("Expires after"), choices=_lifetimes, coerce=int, initial=30
    )

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        self.user = user
        offered = [(scope.value, scope.label) for scope in tokens.useful_scopes(user)]
        cast(forms.ChoiceField, self.fields["scopes"]).choices = offered

    def clean_name(self) -> str:
        """So that sending the form again, as a reload does, makes no second token."""
        name: str = self.cleaned_data["name"]
        self.user.lock()
        if self.user.tokens.filter(name=name, expires_at__gt=timezone.now()).exists():
            message = _("You already have a token with this name. Revoke it, or use another name.")
            raise forms.ValidationError(message)
        return name

    def clean_scopes(self) -> list[str]:
        scopes: list[str] = self.cleaned_data["scopes"]
        if {Scope.MCP, Scope.DECIDE} <= set(scopes):
            raise forms.ValidationError(_("A token for MCP cannot also decide. Make one for each."))
        return scopes


@login_required
@require_safe
def own(request: SignedInRequest) -> HttpResponse:
    context = {"tokens": request.user.tokens.order_by("-created_at")}
    return render(request, "project/accounts/tokens.html", context)


@never_cache
@login_required
@require_http_methods(["GET", "HEAD", "POST"])
@reauthentication_required
def create(request: SignedInRequest) -> HttpResponse:
    form = TokenForm(request.user, request.POST or None)
    with transaction.atomic():
        if form.is_valid():
            secret = tokens.create_token(request.user, actor=request.user, **form.cleaned_data)
            return render(request, "project/accounts/token_created.html", {"secret": secret})
    return render(request, "project/accounts/token_new.html", {"form": form})


@login_required
@require_POST
def revoke(request: SignedInRequest, pk: int) -> HttpResponse:
    get_object_or_404(request.user.tokens, pk=pk).delete()
    messages.success(request, _("The token was revoked."))
    return redirect("tokens")
