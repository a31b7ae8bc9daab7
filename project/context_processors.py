from django.conf import settings
from django.http import HttpRequest


def installation(request: HttpRequest) -> dict[str, bool]:
    return {"is_demo": settings.SAYSO_DEMO, "sends_mail": settings.SAYSO_SENDS_MAIL}
