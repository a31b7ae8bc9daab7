"""The two roles. Each is a permission, so any group can be given it; these start with it."""

from collections.abc import Iterable
from typing import Any

from django.apps import AppConfig
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.utils.translation import gettext, gettext_noop

SUPERVISORS = gettext_noop("Supervisors")
AUDITORS = gettext_noop("Auditors")


def title(group: Group | str | None) -> str:
    """A group's name for people. Ours are translated; a team's own are shown as written."""
    name = str(group or "")
    return gettext(name) if name in (SUPERVISORS, AUDITORS) else name


def titles(groups: Iterable[Group]) -> str:
    return ", ".join(sorted(map(title, groups)))


def create_groups(app_config: AppConfig, **kwargs: Any) -> None:
    create_permissions(app_config, verbosity=0)
    for name, codename in [(SUPERVISORS, "supervise"), (AUDITORS, "audit")]:
        permission = Permission.objects.get(content_type__app_label="accounts", codename=codename)
        if not permission.group_set.exists():
            Group.objects.get_or_create(name=name)[0].permissions.add(permission)
