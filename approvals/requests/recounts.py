"""A vote counts by its voter's standing today, so a change in that has the votes counted again."""

from typing import Any

from django.contrib.auth.models import Group
from django.db.models import signals
from django.dispatch import receiver
from django.utils import timezone

from approvals.models import ApprovalRequest
from project.accounts.models import User, users_updated


@receiver(signals.m2m_changed, sender=User.groups.through)
@receiver(signals.m2m_changed, sender=User.user_permissions.through)
@receiver(signals.m2m_changed, sender=Group.permissions.through)
def roles_changed(instance: object, action: str, **kwargs: Any) -> None:
    # Losing a role matters too: an auditor's vote does not count.
    if action.startswith("post_"):
        _make_due(**{"revision__votes__voter": instance} if isinstance(instance, User) else {})


@receiver(users_updated)
def accounts_changed(before: dict[int, dict[str, Any]], **kwargs: Any) -> None:
    if returning := [pk for pk, was in before.items() if was.get("is_active") is False]:
        _make_due(revision__votes__voter__in=returning)


def _make_due(**voted: object) -> None:
    """`deadlines.enforce` then counts."""
    pending = ApprovalRequest.objects.filter(state=ApprovalRequest.State.PENDING)
    pending.filter(revision__votes__isnull=False, **voted).update(due_at=timezone.now())
