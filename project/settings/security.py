"""Hosts, proxies, HTTPS, and what a page may load."""

from typing import Annotated
from urllib.parse import urlsplit

from csp.constants import NONE, SELF
from pydantic import Field, NonNegativeInt

from project.core.environment import refuse, setting
from project.settings.site import SAYSO_PUBLIC_URL

ALLOWED_HOSTS = ["localhost", ".localhost", "127.0.0.1", "[::1]"]
if SAYSO_PUBLIC_URL:
    _public = urlsplit(SAYSO_PUBLIC_URL)
    ALLOWED_HOSTS.append(_public.hostname or refuse("SAYSO_PUBLIC_URL", "Name the host."))
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"

# Sayso speaks no TLS itself, so an https address means at least one proxy.
_is_https = SAYSO_PUBLIC_URL.startswith("https:")
ALLAUTH_TRUSTED_PROXY_COUNT: int = setting("SAYSO_PROXIES", NonNegativeInt, int(_is_https))
if _is_https:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    # Probes and scrapers come straight to the process.
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    # Preloading binds a whole domain for years, which is for its owner to choose.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]

SAYSO_METRICS_TOKEN: str = setting("SAYSO_METRICS_TOKEN", Annotated[str, Field(min_length=16)], "")

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:", "blob:"],
        "base-uri": [NONE],
        "object-src": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}
