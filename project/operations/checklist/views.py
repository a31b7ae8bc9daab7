from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from project.accounts.models import User
from project.accounts.request_types import SignedInRequest
from project.operations.checklist import checks, trials


def is_admin(user: User) -> bool:
    return user.is_superuser and not user.is_auditor


@require_POST
@login_required
def check_again(request: SignedInRequest) -> HttpResponse:
    if not is_admin(request.user):
        raise Http404
    trials.run()
    if any(check.problem for check in checks.checklist()):
        messages.warning(request, _("Some checks still fail."))
    else:
        messages.success(request, _("Every check passes."))
    return redirect("admin:index" if "from_admin" in request.POST else "assistant:home")
