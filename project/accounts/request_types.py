from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails

from project.accounts.models import User


class SignedInRequest(HttpRequest):
    """For annotations: a request that has passed a sign-in or a token check."""

    user: User
    htmx: HtmxDetails
