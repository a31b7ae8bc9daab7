from django import template
from django.conf import settings

from assistant.attachments import uploads
from project.accounts.models import User

register = template.Library()


@register.simple_tag
def upload_limits(user: User) -> dict[str, int] | None:
    """None for someone who cannot attach files."""
    if not uploads.may_upload(user):
        return None
    most = settings.SAYSO_MAX_ATTACHMENT_MB
    return {"files": settings.SAYSO_MAX_ATTACHMENTS, "megabytes": most, "bytes": most * 2**20}
