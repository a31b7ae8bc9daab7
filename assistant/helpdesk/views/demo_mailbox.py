from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from assistant.helpdesk import access
from assistant.helpdesk.views.shared import desk_list, private
from project.accounts.request_types import SignedInRequest


@require_safe
@private
def outbox(request: SignedInRequest) -> HttpResponse:
    page = desk_list(request, access.outbox(request.user))
    return render(request, "assistant/helpdesk/outbox.html", {"page": page})
