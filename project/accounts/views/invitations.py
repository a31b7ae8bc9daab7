from allauth.account.internal.flows.login import record_authentication
from allauth.account.utils import perform_login
from django.contrib.auth.forms import UserCreationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from project.accounts import invitations
from project.accounts.models import User
from project.core.errors import ActionError


class NewAccountForm(UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username", "first_name", "last_name"]


@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def accept(request: HttpRequest, secret: str) -> HttpResponse:
    form = NewAccountForm(request.POST or None)
    try:
        invitation = invitations.find(secret)
        if form.is_valid():
            user = form.save(commit=False)
            invitations.accept(secret, user)
            signed_in: HttpResponse = perform_login(request, user)
            # Or setting up a second factor would ask for the password that they just chose.
            record_authentication(request, user, "password")
            return signed_in
    except ActionError as error:
        context = {"problem": error.message}
        return render(
            request, "project/accounts/invitation_refused.html", context, status=error.status
        )
    return render(
        request, "project/accounts/invitation.html", {"form": form, "invitation": invitation}
    )
