"""Settings. Those that come from the environment are listed in docs/settings.md."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import django_stubs_ext
from csp.constants import NONE, SELF
from django.utils.translation import gettext_lazy as _
from environ import Env
from platformdirs import user_data_path
from pydantic import Field, Json, NonNegativeInt, PositiveInt

from project.accounts.settings import *  # noqa: F403
from project.environment import (
    colour_setting,
    image_setting,
    private_folder,
    refuse,
    setting,
    stored_secret,
    url_setting,
    webhook_key,
)
from project.prices import ModelName, Prices

django_stubs_ext.monkeypatch()

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Money = Annotated[Decimal, Field(gt=0)]

PROJECT_DIR = Path(__file__).resolve().parent
IN_CHECKOUT = (PROJECT_DIR.parent / "manage.py").exists()

# Sayso

SAYSO_DEMO: bool = setting("SAYSO_DEMO", bool, False)
SAYSO_DEMO_PASSWORD: str = setting("SAYSO_DEMO_PASSWORD", str, "")
SAYSO_DATA_DIR = private_folder(
    "SAYSO_DATA_DIR", PROJECT_DIR.parent / "data" if IN_CHECKOUT else user_data_path("sayso")
)
SAYSO_PUBLIC_URL: str = (url_setting("SAYSO_PUBLIC_URL", ["https", "http"]) or "").rstrip("/")

SAYSO_NAME: str = setting("SAYSO_NAME", Annotated[str, Field(pattern=r"^.{1,60}$")], "Sayso")
SAYSO_LOGO = image_setting("SAYSO_LOGO")
SAYSO_COLOUR = colour_setting("SAYSO_COLOUR")
SAYSO_AI_NOTICE = setting(
    "SAYSO_AI_NOTICE", str, _("You are chatting with an AI. It can make mistakes.")
)
SAYSO_PRIVACY_URL: str = url_setting("SAYSO_PRIVACY_URL", ["https", "http"]) or ""

DEMO_MODEL = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"
SAYSO_MODEL: str = setting("SAYSO_MODEL", str, DEMO_MODEL if SAYSO_DEMO else "")
SAYSO_FALLBACK_MODEL: str = setting("SAYSO_FALLBACK_MODEL", str, "")
SAYSO_ASSISTANT_MODELS: list[str] = (
    setting("SAYSO_ASSISTANT_MODELS", str, "").replace(",", " ").split()
)
SAYSO_TOOL_CHOICE: str = setting("SAYSO_TOOL_CHOICE", str, "auto")
SAYSO_PARALLEL_CALLS: bool = setting("SAYSO_PARALLEL_CALLS", bool, True)

SAYSO_HELPDESK: bool = setting("SAYSO_HELPDESK", bool, True)
SAYSO_TOOLS: list[str] = setting("SAYSO_TOOLS", str, "").replace(",", " ").split()
SAYSO_MAX_LOADED_TOOLS: int = setting("SAYSO_MAX_LOADED_TOOLS", PositiveInt, 30)
SAYSO_CORE_TOOLS: list[str] = setting("SAYSO_CORE_TOOLS", str, "").replace(",", " ").split()
SAYSO_MCP_CONFIG: Path | None = setting("SAYSO_MCP_CONFIG", Path, None)
SAYSO_MCP_REFRESH_SECONDS: float = setting("SAYSO_MCP_REFRESH_SECONDS", Seconds, 300)
# The registry's one way to reach tools that are kept in the database.
SAYSO_TOOL_SOURCE = "assistant.mcp.tools.in_use" if SAYSO_MCP_CONFIG else ""
SAYSO_CURRENCY: str = setting("SAYSO_CURRENCY", Annotated[str, Field(pattern="^[A-Z]{3}$")], "USD")
# Prompts that an empty chat suggests.
SAYSO_STARTERS: list[django_stubs_ext.StrOrPromise] = []

# The assistant's one way to reach approvals. Without a gate, no write runs.
SAYSO_GATE = "approvals.gate.ApprovalGate"

SAYSO_LEASE_SECONDS: float = setting("SAYSO_LEASE_SECONDS", Seconds, 30)
SAYSO_MODEL_THREADS: int = setting("SAYSO_MODEL_THREADS", PositiveInt, 100)
SAYSO_ACTION_THREADS: int = setting("SAYSO_ACTION_THREADS", PositiveInt, 32)

# Every worker process runs these, so none is special: dotted path → seconds between runs.
SAYSO_PERIODIC = {
    "assistant.tasks.sweep": 1,
    "approvals.deadlines.enforce": 5,
    "approvals.notifications.delivery.deliver_mail": 3,
    "approvals.notifications.delivery.deliver_to_slack": 3,
    "approvals.notifications.delivery.deliver_webhooks": 1,
    "assistant.audit.checkpoints.make_if_due": 15,
    "project.accounts.entrance.codes.send_due": 1,
    "project.accounts.entrance.codes.forget_old": 600,
    "assistant.erasure.apply_retention": 900,
}
if SAYSO_MCP_CONFIG:
    SAYSO_PERIODIC["assistant.mcp.listing.refresh_due"] = 2

# The audit record

SAYSO_AUDIT_KEY: str = setting("SAYSO_AUDIT_KEY", Annotated[str, Field(min_length=32)], "")
SAYSO_AUDIT_OLD_KEYS: list[str] = (
    setting("SAYSO_AUDIT_OLD_KEYS", Annotated[str, Field(pattern=r"^([0-9a-f]{64}[ ,]*)+$")], "")
    .replace(",", " ")
    .split()
)
SAYSO_CHECKPOINT_EMAIL: str = setting(
    "SAYSO_CHECKPOINT_EMAIL", Annotated[str, Field(pattern=r"^[^\s@]+@[^\s@]+$")], ""
)
SAYSO_CHECKPOINT_WEBHOOK: str | None = url_setting("SAYSO_CHECKPOINT_WEBHOOK", ["https", "http"])
SAYSO_RETENTION_DAYS: int | None = setting(
    "SAYSO_RETENTION_DAYS", Annotated[int, Field(gt=0, le=36_500)], None
)

# Limits

SAYSO_MAX_STEPS: int = setting("SAYSO_MAX_STEPS", PositiveInt, 8)
SAYSO_MAX_CALLS_PER_STEP: int = setting("SAYSO_MAX_CALLS_PER_STEP", PositiveInt, 16)
SAYSO_TURN_SECONDS: float = setting("SAYSO_TURN_SECONDS", Seconds, 300)
SAYSO_TOOL_SECONDS: float = setting("SAYSO_TOOL_SECONDS", Seconds, 30)
SAYSO_MAX_MESSAGE_CHARACTERS: int = setting("SAYSO_MAX_MESSAGE_CHARACTERS", PositiveInt, 32_000)
SAYSO_MAX_ARGUMENT_BYTES: int = setting("SAYSO_MAX_ARGUMENT_BYTES", PositiveInt, 64 * 1024)
SAYSO_MAX_ARGUMENT_DEPTH: int = setting("SAYSO_MAX_ARGUMENT_DEPTH", PositiveInt, 20)
SAYSO_MAX_RESULT_BYTES: int = setting("SAYSO_MAX_RESULT_BYTES", PositiveInt, 32 * 1024)
# Room for the longest message or arguments, however a form or JSON escapes them.
SAYSO_MAX_BODY_BYTES = 16 * max(SAYSO_MAX_MESSAGE_CHARACTERS, SAYSO_MAX_ARGUMENT_BYTES, 2**16)
DATA_UPLOAD_MAX_MEMORY_SIZE = SAYSO_MAX_BODY_BYTES
SAYSO_MAX_UPLOAD_BYTES: int = setting("SAYSO_MAX_UPLOAD_BYTES", PositiveInt, 64 * 2**20)
SAYSO_MESSAGES_PER_MINUTE: int = setting("SAYSO_MESSAGES_PER_MINUTE", PositiveInt, 30)
SAYSO_MAX_OPEN_REQUESTS: int = setting("SAYSO_MAX_OPEN_REQUESTS", PositiveInt, 20)
SAYSO_USER_DAILY_USD: Decimal = setting("SAYSO_USER_DAILY_USD", Money, Decimal(5))
SAYSO_SITE_DAILY_USD: Decimal = setting("SAYSO_SITE_DAILY_USD", Money, Decimal(200))
SAYSO_USER_DAILY_TOKENS: int = setting("SAYSO_USER_DAILY_TOKENS", PositiveInt, 2_000_000)
SAYSO_SITE_DAILY_TOKENS: int = setting("SAYSO_SITE_DAILY_TOKENS", PositiveInt, 80_000_000)
SAYSO_PRICES: dict[str, Prices] = setting("SAYSO_PRICES", Json[dict[ModelName, Prices]], {})
SAYSO_REQUEST_SECONDS: float = setting("SAYSO_REQUEST_SECONDS", Seconds, 7 * 24 * 3600)
SAYSO_REMINDER_SECONDS: float = setting("SAYSO_REMINDER_SECONDS", Seconds, 24 * 3600)

# Django

DEBUG: bool = setting("SAYSO_DEBUG", bool, False)
SECRET_KEY = setting("SAYSO_SECRET_KEY", str, "") or stored_secret(SAYSO_DATA_DIR / "secret-key")

INSTALLED_APPS = [
    "project",
    "project.accounts",
    "assistant",
    "assistant.audit",
    "assistant.mcp",
    "approvals",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_htmx",
    "ninja",
    "servestatic",
]

if SAYSO_HELPDESK:
    INSTALLED_APPS.append("assistant.helpdesk")
    SAYSO_TOOLS.insert(0, "assistant.helpdesk.tools")
    SAYSO_PERIODIC["assistant.helpdesk.tasks.sweep"] = 5
    SAYSO_PERIODIC["assistant.helpdesk.reply_mail.send_due"] = 2
    SAYSO_STARTERS = [
        _("Where is my order ORD-1042?") if SAYSO_DEMO else _("How long does shipping take?"),
        _("Show my recent orders"),
        _("What is your return policy?"),
        _("Open a ticket: my lamp arrived broken") if SAYSO_DEMO else _("I need a refund"),
    ]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "project.accounts.events.actor_middleware",
    "project.localisation.middleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "project.accounts.second_factor.middleware",
    # Last, and not async: so all of the above run in one go in the request's thread.
    "project.logs.middleware",
]

ROOT_URLCONF = "project.urls"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries the templates inside this package.
        "DIRS": [(PROJECT_DIR.parent if IN_CHECKOUT else PROJECT_DIR) / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "project.context_processors.installation",
            ],
        },
    },
]

STATIC_URL = "/static/"
# Served from where they are, so there is no collectstatic step.
SERVESTATIC_USE_FINDERS = True

# The page that reviews an MCP server posts four fields for each of up to 1,000 tools.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

NINJA_PAGINATION_CLASS = "project.pagination.Pagination"
NINJA_PAGINATION_MAX_LIMIT = 500

LANGUAGE_CODE = "en"
LANGUAGES = [("en", _("English")), ("es", _("Spanish"))]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LANGUAGE_COOKIE_SAMESITE = "Lax"
LOCALE_PATHS = [PROJECT_DIR / "locale"]
TIME_ZONE = str(setting("SAYSO_TIME_ZONE", ZoneInfo, "UTC"))

# Database

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES: dict[str, dict[str, Any]] = {
    "default": url_setting("DATABASE_URL", ["postgresql", "postgres", "sqlite"], Env.db_url_config)
    or {"ENGINE": "django.db.backends.sqlite3", "NAME": SAYSO_DATA_DIR / "db.sqlite3"}
}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # An immediate transaction waits for the write lock; a deferred one would fail on meeting it.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL",
    }
else:
    DATABASES["default"]["ENGINE"] = "project.postgresql"
    # A process that freezes inside a transaction must not hold its locks for ever.
    _longest_pause = int(1000 * (SAYSO_TOOL_SECONDS + SAYSO_LEASE_SECONDS))
    DATABASES["default"]["OPTIONS"] = {
        # Compiling a query takes longer than running any that a page makes.
        "options": f"-c jit=off -c idle_in_transaction_session_timeout={_longest_pause}",
        # A server that vanishes without a word is noticed within a minute.
        "connect_timeout": 10,
        "keepalives_idle": 30,
        "keepalives_interval": 10,
        "tcp_user_timeout": 60_000,
        **DATABASES["default"].get("OPTIONS", {}),
        "pool": {
            "min_size": 2,
            "max_size": setting("SAYSO_DATABASE_CONNECTIONS", Annotated[int, Field(ge=2)], 20),
            # Short, because the pauses between its tries double until then.
            "reconnect_timeout": 6,
        },
    }

# Redis and Celery

REDIS_URL: str | None = url_setting("REDIS_URL", ["redis", "rediss"])
REDIS_TIMEOUTS: dict[str, Any] = {"socket_connect_timeout": 1, "socket_timeout": 2}
if REDIS_URL:
    # Not in Redis, so that signing in, with its rate limits, outlasts an outage or a flush.
    CACHES = {
        "default": {
            "BACKEND": "django.core.cache.backends.db.DatabaseCache",
            "LOCATION": "shared_cache",
            "OPTIONS": {"MAX_ENTRIES": 100_000},
        }
    }

# How long a stopping worker waits for model calls. Those that it leaves are made again.
SAYSO_DRAIN_SECONDS: float = setting("SAYSO_DRAIN_SECONDS", Seconds, 120 if REDIS_URL else 3)

CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {**REDIS_TIMEOUTS, "socket_keepalive": True, "max_retries": 0, "ack_emulation": False}
    if REDIS_URL
    else {"polling_interval": 0.02}
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CHANNEL_ERROR_RETRY = True
CELERY_TASK_IGNORE_RESULT = True
# A message is only a wake-up: the sweep makes up for a lost one, so no sender waits to retry.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_DEFAULT_QUEUE = "actions"
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 0

# Mail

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
elif SAYSO_CHECKPOINT_EMAIL:
    refuse("SAYSO_CHECKPOINT_EMAIL", "Set EMAIL_URL as well, or nothing can be sent.")
else:
    # Django's default would try whatever listens on this machine's port 25.
    EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL: str = setting("SAYSO_EMAIL_FROM", str, "Sayso <sayso@localhost>")

# Notifications

SAYSO_MAIL_DELAY_SECONDS: float = setting("SAYSO_MAIL_DELAY_SECONDS", Seconds, 45)
SAYSO_SLACK_URL: str = url_setting("SAYSO_SLACK_URL", ["https", "http"]) or ""
SAYSO_WEBHOOK_URL: str = url_setting("SAYSO_WEBHOOK_URL", ["https", "http"]) or ""
SAYSO_WEBHOOK_KEY = webhook_key("SAYSO_WEBHOOK_SECRET") if SAYSO_WEBHOOK_URL else b""
if (SAYSO_SLACK_URL or SAYSO_WEBHOOK_URL) and not (SAYSO_PUBLIC_URL or SAYSO_DEMO):
    refuse("SAYSO_PUBLIC_URL", "Notifications carry a link, so give the address that people use.")

# Accounts: the rest are in project/accounts/settings.py

ACCOUNT_EMAIL_SUBJECT_PREFIX = f"[{SAYSO_NAME}] "
MFA_TOTP_ISSUER = SAYSO_NAME

# Security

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
        "img-src": [SELF, "data:"],
        "base-uri": [NONE],
        "object-src": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

# Logs

_format = setting("SAYSO_LOG_FORMAT", Literal["json", "plain"], "json" if REDIS_URL else "plain")
_level = setting("SAYSO_LOG_LEVEL", Literal["info", "warning"], "info" if REDIS_URL else "warning")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {"()": "project.logs.JsonFormatter"},
        "plain": {"()": "project.logs.PlainFormatter"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": _format}},
    # Libraries never go below warnings: their chatter holds addresses and bodies.
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "celery.app.trace": {"level": "CRITICAL"},
        **{name: {"level": _level.upper()} for name in ["project", "assistant", "approvals"]},
    },
}
