"""A site always keeps an admin who can sign in."""

from collections.abc import Iterable

from django.db import transaction
from django.utils.translation import gettext_lazy as _

from project.accounts.models import User

NO_ADMIN_LEFT = _("That would leave no admin. Make someone else an admin first.")


@transaction.atomic
def are_all_the_admins(users: Iterable[User]) -> bool:
    # Locked, so that two admins cannot each count on the other.
    flagged = User.objects.filter(is_active=True, is_staff=True, is_superuser=True).order_by("pk")
    admins = {user for user in flagged.select_for_update(no_key=True) if not user.is_auditor}
    able = {user for user in admins if user.has_usable_password() or user.uses_single_sign_on}
    return bool(admins) and (able or admins) <= set(users)
