from allauth.core import ratelimit
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from project.accounts.entrance import admission, codes, links, visitors
from project.accounts.entrance.forms import AddressForm, CodeForm
from project.accounts.models import User
from project.core.errors import ActionError, LimitError

HOME = "/"

page_with_form = require_http_methods(["GET", "HEAD", "POST"])


@never_cache
@page_with_form
def link(request: HttpRequest) -> HttpResponse:
    """It takes a click, so a scanner uses up no link, and no other site signs a visitor in."""
    if not settings.SAYSO_LINK_SECRET:
        raise Http404
    token = request.GET.get("token", "")
    try:
        if request.method == "POST":
            return _sign_in(request, links.redeem(token))
        claims = links.read(token)
    except ActionError as error:
        context = {"problem": error.message}
        return render(
            request, "project/accounts/entrance/link_refused.html", context, status=error.status
        )
    if request.user.is_authenticated and links.is_for(claims, request.user):
        return redirect(HOME)
    return render(request, "project/accounts/entrance/link.html", {"claims": claims})


@never_cache
@page_with_form
def ask_for_code(request: HttpRequest) -> HttpResponse:
    if not settings.SAYSO_SENDS_MAIL:
        raise Http404
    form, status = AddressForm(request.POST or None), 200
    if form.is_valid():
        try:
            if not ratelimit.consume(request, action="ask_for_code"):
                raise LimitError(codes.TOO_MANY)
            asked = codes.ask(form.cleaned_data["email"])
        except LimitError as error:
            form.add_error(None, error.message)
            status = error.status
        else:
            following = request.GET.get("next", "")
            request.session["code"] = {"id": str(asked.pk), "email": asked.email, "next": following}
            return redirect("entrance:enter_code")
    return render(
        request, "project/accounts/entrance/ask_for_code.html", {"form": form}, status=status
    )


@never_cache
@page_with_form
def enter_code(request: HttpRequest) -> HttpResponse:
    if not (asked := request.session.get("code")):
        return redirect("entrance:ask_for_code")
    form = CodeForm(request.POST or None)
    if form.is_valid():
        try:
            user = codes.redeem(asked["id"], form.cleaned_data["code"])
        except ActionError as error:
            form.add_error("code", error.message)
        else:
            del request.session["code"]
            return _sign_in(request, user, asked["next"])
    return render(
        request, "project/accounts/entrance/enter_code.html", {"form": form, "asked": asked}
    )


def _sign_in(request: HttpRequest, user: User, following: str = "") -> HttpResponse:
    admission.sign_in(request, user)
    if visitors.stranger_of(request):
        # The chat asks whether to keep their conversation, which until then is not theirs.
        return redirect(HOME)
    is_ours = following.startswith("/") and url_has_allowed_host_and_scheme(following, None)
    return redirect(following if is_ours else HOME)
