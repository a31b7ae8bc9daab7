"""Whether the person at a browser has just proved who they are. A token never has."""

import time

from allauth.account.adapter import get_adapter
from allauth.account.authentication import get_authentication_records
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import urlencode

# When the provider last saw them prove it. It may sign someone in without asking them anything.
PROVIDER_PROOF = "provider_proof_at"


def is_fresh(request: HttpRequest) -> bool:
    if not request.user.is_authenticated:
        return False
    records = get_authentication_records(request, request.user)
    proofs = [record["at"] for record in records if record["method"] in ("password", "mfa")]
    return is_recent(max([*proofs, request.session.get(PROVIDER_PROOF, 0)]))


def is_recent(timestamp: float) -> bool:
    return time.time() - timestamp < settings.ACCOUNT_REAUTHENTICATION_TIMEOUT


def confirm_then(request: HttpRequest, following: str) -> HttpResponse:
    """Ask for a password, a second factor or single sign-on, then go on to `following`."""
    if not (methods := get_adapter().get_reauthentication_methods(request.user)):
        raise PermissionDenied
    return redirect(f"{methods[0]['url']}?{urlencode({'next': following})}")
