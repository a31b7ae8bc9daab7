import time

from allauth.account.authentication import AUTHENTICATION_METHODS_SESSION_KEY
from allauth.mfa.totp.internal import auth as totp
from django.test import Client

from tests.support.site import PASSWORD

NEW_PASSWORD = "a long and unusual phrase"


def signed_in(username, password=PASSWORD):
    """A browser that has been through the sign-in form."""
    client = Client()
    client.post("/accounts/login/", {"login": username, "password": password})
    return client


def who(client):
    return client.get("/brand/logo").wsgi_request.user.username


def age(client, seconds=301):
    """As if the session's proofs were that much older."""
    session = client.session
    for record in session[AUTHENTICATION_METHODS_SESSION_KEY]:
        record["at"] -= seconds
    session.save()


def code_for(secret, periods_ahead=0):
    counter = int(time.time()) // 30 + periods_ahead
    return totp.format_hotp_value(totp.hotp_value(secret, counter))


def set_up_app(client):
    secret = client.get("/accounts/2fa/totp/activate/").context["form"].secret
    client.post("/accounts/2fa/totp/activate/", {"code": code_for(secret)})
    return secret
