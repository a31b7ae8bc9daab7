"""The apps, and how a request passes through them."""

from pydantic import DirectoryPath

from project.core.environment import setting
from project.settings.chat import SAYSO_HELPDESK
from project.settings.site import IN_CHECKOUT, PROJECT_DIR

INSTALLED_APPS = [
    "project.operations",
    "project.runtime",
    "project.web",
    "project.accounts",
    "project.audit",
    "assistant",
    "assistant.remote",
    "assistant.widget",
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

MIDDLEWARE = [
    "project.web.failures.middleware",
    "django.middleware.security.SecurityMiddleware",
    "project.web.static_files.middleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "project.accounts.entrance.credentials.middleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "project.accounts.sso.lapse.middleware",
    "project.accounts.actors.actor_middleware",
    "project.web.localisation.middleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "project.accounts.second_factor.middleware",
    "project.accounts.entrance.reach.Middleware",
    "project.web.interrupted.middleware",
    "project.core.logs.middleware",
]

ROOT_URLCONF = "project.urls"

# A wheel carries the templates inside this package.
_template_folders = [(PROJECT_DIR.parent if IN_CHECKOUT else PROJECT_DIR) / "templates"]
if _own_templates := setting("SAYSO_TEMPLATES", DirectoryPath, None):
    _template_folders.append(_own_templates.resolve())
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": _template_folders,
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "project.web.context_processors.installation",
            ],
        },
    },
]

STATIC_URL = "/static/"
# Served from where they are, so there is no collectstatic step.
SERVESTATIC_USE_FINDERS = True

NINJA_PAGINATION_CLASS = "project.web.pagination.Pagination"
NINJA_PAGINATION_MAX_LIMIT = 500
