"""Signing in."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, Json, PositiveInt

from project.accounts.sso.grants import Grant
from project.core.environment import origins_setting, refuse, setting, url_setting
from project.settings.site import SAYSO_NAME

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "allauth.account.auth_backends.AuthenticationBackend",
    "project.accounts.entrance.admission.CustomerBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ["UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword"]
]
LOGIN_URL = "account_login"
ACCOUNT_ADAPTER = "project.accounts.adapter.AccountAdapter"
ACCOUNT_EMAIL_SUBJECT_PREFIX = f"[{SAYSO_NAME}] "
ACCOUNT_EMAIL_VERIFICATION = "none"
# The reset form must not be a way to send mail to strangers.
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_FORMS = {"reset_password": "project.accounts.entrance.passwords.ResetPasswordForm"}
# An account has one address, `User.email`. allauth's generator would copy it to a list of its own.
ACCOUNT_PASSWORD_RESET_TOKEN_GENERATOR = "django.contrib.auth.tokens.PasswordResetTokenGenerator"  # noqa: S105
SAYSO_WIDGET_ORIGINS = origins_setting("SAYSO_WIDGET_ORIGINS")
SAYSO_VISITORS: bool = setting("SAYSO_VISITORS", bool, False)
_hourly = setting("SAYSO_VISITOR_MESSAGES_PER_HOUR", PositiveInt, 60)
ACCOUNT_RATE_LIMITS = {
    # With visitors, a code goes to any address.
    "ask_for_code": "20/m/ip,60/h/ip" if SAYSO_VISITORS else "20/m/ip",
    "visitor_message": f"{_hourly}/h/ip",
}
PASSWORD_RESET_TIMEOUT = 3600
SAYSO_LINK_SECRET: str = setting("SAYSO_LINK_SECRET", Annotated[str, Field(min_length=32)], "")

# Second factors and fresh sign-ins

SAYSO_STAFF_SECOND_FACTOR: bool = setting("SAYSO_STAFF_SECOND_FACTOR", bool, False)
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
ACCOUNT_REAUTHENTICATION_TIMEOUT: int = setting(
    "SAYSO_FRESH_SECONDS", Annotated[int, Field(ge=30, le=86_400)], 300
)
MFA_ADAPTER = "project.accounts.encryption.MfaAdapter"
MFA_FORMS = {
    "add_webauthn": "project.accounts.passkey_forms.AddForm",
    "edit_webauthn": "project.accounts.passkey_forms.EditForm",
}
MFA_SUPPORTED_TYPES = ["totp", "webauthn", "recovery_codes"]
MFA_TOTP_ISSUER = SAYSO_NAME
MFA_TOTP_TOLERANCE = 1
MFA_PASSKEY_LOGIN_ENABLED = True
# A passkey can stand for both factors, so holding it must not be enough.
MFA_WEBAUTHN_USER_VERIFICATION = "required"

# Single sign-on

SAYSO_OIDC_URL: str = (url_setting("SAYSO_OIDC_URL", ["https", "http"]) or "").rstrip("/")
SAYSO_OIDC_NAME: str = setting("SAYSO_OIDC_NAME", str, "")
SAYSO_OIDC_GROUPS_CLAIM: str = setting("SAYSO_OIDC_GROUPS_CLAIM", str, "groups")
SAYSO_OIDC_GROUPS: dict[str, Grant] = setting("SAYSO_OIDC_GROUPS", Json[dict[str, Grant]], {})
SOCIALACCOUNT_ADAPTER = "project.accounts.sso.adapter.SocialAccountAdapter"
if SAYSO_OIDC_URL:
    _issuer = urlsplit(SAYSO_OIDC_URL)
    if _issuer.scheme == "http" and _issuer.hostname not in ("localhost", "127.0.0.1", "::1"):
        refuse("SAYSO_OIDC_URL", "Use https://, which is what vouches for the provider's answers.")
    if not SAYSO_OIDC_GROUPS:
        refuse("SAYSO_OIDC_GROUPS", "Map at least one group, or nobody is let in.")
    _client = {
        "provider_id": "sso",
        "client_id": setting("SAYSO_OIDC_CLIENT_ID", str, "")
        or refuse("SAYSO_OIDC_CLIENT_ID", "Give the id that the provider gave Sayso."),
        "secret": setting("SAYSO_OIDC_CLIENT_SECRET", str, ""),
        "settings": {
            "server_url": SAYSO_OIDC_URL,
            "scope": setting("SAYSO_OIDC_SCOPES", str, "openid profile email").split(),
            "oauth_pkce_enabled": True,
        },
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_client]}}
