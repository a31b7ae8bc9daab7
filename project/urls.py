from allauth.account.decorators import secure_admin_login
from django.conf import settings
from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView
from django.views.i18n import set_language

from assistant.mcp.serving import views as mcp
from project.api import api
from project.operations import health, metrics
from project.operations.checklist.views import check_again
from project.web import branding, failures, streams

# Django's own form would skip the second factor and the rate limits.
_to_admin = RedirectView.as_view(pattern_name="admin:index")
admin.site.login = secure_admin_login(_to_admin)  # type: ignore[method-assign, no-untyped-call]

handler400 = failures.bad_request
handler500 = failures.server_error

urlpatterns = [
    path("", include("assistant.urls")),
    path("", include("assistant.widget.urls")),
    path("accounts/", include("project.accounts.urls")),
    path("admin/password_change/", RedirectView.as_view(pattern_name="account_change_password")),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
    path("audit/", include("project.audit.urls")),
    path("approvals/", include("approvals.urls")),
    path("brand/colour.css", branding.stylesheet, name="brand_stylesheet"),
    path("brand/logo", branding.logo, name="brand_logo"),
    path("setup/check/", check_again, name="check_again"),
    path("healthz", health.health, name="health"),
    path("readyz", health.readiness, name="readiness"),
    path("mcp", mcp.endpoint, name="mcp"),
    path("metrics", metrics.view, name="metrics"),
    path("language/", set_language, name="set_language"),
    path("live/", streams.events, name="live"),
]
if settings.SAYSO_HELPDESK:
    urlpatterns.append(path("helpdesk/", include("assistant.helpdesk.urls")))
