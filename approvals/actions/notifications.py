from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Notification
from assistant.audit.record import record
from project.accounts.models import User
from project.errors import ForbiddenError


def may_retry(user: User) -> bool:
    return user.may("approvals.change_notification")


@transaction.atomic
def retry(notifications: QuerySet[Notification], *, actor: User) -> int:
    """Start the tries afresh, for those that no worker holds. Says how many that was."""
    if not may_retry(actor):
        raise ForbiddenError(_("You may not send notifications again."))
    count = notifications.filter(claim=None).update(due_at=timezone.now(), tries=0)
    record("notification.retried", actor=actor, count=count)
    return count
