"""The mail server, and where notifications go."""

from environ import Env

from project.core.environment import Seconds, refuse, setting, url_setting, webhook_key
from project.core.hosts import is_elsewhere
from project.settings.site import SAYSO_DEMO, SAYSO_PUBLIC_URL

_mail = url_setting("EMAIL_URL", ["smtp", "smtp+tls", "smtp+ssl"], Env.email_url_config)
SAYSO_SENDS_MAIL = _mail is not None
if _mail:
    if not _mail["EMAIL_HOST"]:
        refuse("EMAIL_URL", "Name the mail server, as in smtp+tls://user:password@host:587")
    EMAIL_HOST = _mail["EMAIL_HOST"]
    EMAIL_USE_TLS = _mail.get("EMAIL_USE_TLS", False)
    EMAIL_USE_SSL = _mail.get("EMAIL_USE_SSL", False)
    EMAIL_PORT = _mail["EMAIL_PORT"] or (465 if EMAIL_USE_SSL else 587 if EMAIL_USE_TLS else 25)
    EMAIL_HOST_USER = _mail["EMAIL_HOST_USER"] or ""
    EMAIL_HOST_PASSWORD = _mail["EMAIL_HOST_PASSWORD"] or ""
    # A password crosses no network in clear: a server that offers no TLS does not get it.
    if EMAIL_HOST_PASSWORD and is_elsewhere(EMAIL_HOST) and not EMAIL_USE_SSL:
        EMAIL_USE_TLS = True
else:
    # Django's default would try whatever listens on this machine's port 25.
    EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL: str = setting("SAYSO_EMAIL_FROM", str, "Sayso <sayso@localhost>")

SAYSO_MAIL_DELAY_SECONDS: float = setting("SAYSO_MAIL_DELAY_SECONDS", Seconds, 45)
SAYSO_SLACK_URL: str = url_setting("SAYSO_SLACK_URL", ["https", "http"]) or ""
SAYSO_WEBHOOK_URL: str = url_setting("SAYSO_WEBHOOK_URL", ["https", "http"]) or ""
SAYSO_WEBHOOK_KEY = webhook_key("SAYSO_WEBHOOK_SECRET") if SAYSO_WEBHOOK_URL else b""
if (SAYSO_SLACK_URL or SAYSO_WEBHOOK_URL) and not (SAYSO_PUBLIC_URL or SAYSO_DEMO):
    refuse("SAYSO_PUBLIC_URL", "Notifications carry a link, so give the address that people use.")
