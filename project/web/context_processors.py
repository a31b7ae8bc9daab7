from django.conf import settings
from django.http import HttpRequest


def installation(request: HttpRequest) -> dict[str, object]:
    return {
        "is_demo": settings.SAYSO_DEMO,
        "sends_mail": settings.SAYSO_SENDS_MAIL,
        "desk_parts": settings.SAYSO_HELPDESK,
        "has_visitors": settings.SAYSO_VISITORS,
        "has_sso": bool(settings.SAYSO_OIDC_URL),
        "sso_name": settings.SAYSO_OIDC_NAME,
    }
