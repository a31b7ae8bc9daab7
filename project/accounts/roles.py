"""The two roles. Each is a permission, so any group can be given it; these start with it."""

from collections.abc import Iterable
from typing import Any

from django.apps import AppConfig
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.utils.translation import pgettext_lazy

from project.web.localisation import wording

SUPERVISORS = "Supervisors"
AUDITORS = "Auditors"
PERMISSIONS = {SUPERVISORS: "supervise", AUDITORS: "audit"}
TRANSLATED = [pgettext_lazy("group", "Supervisors"), pgettext_lazy("group", "Auditors")]


def title(group: Group | str | None) -> str:
    """A group's name for people. Ours are translated; a team's own are shown as written."""
    name = str(group or "")
    return wording("group", name, name)


def titles(groups: Iterable[Group]) -> str:
    return ", ".join(sorted(map(title, groups)))


def create_groups(app_config: AppConfig, **kwargs: Any) -> None:
    create_permissions(app_config, verbosity=0)
    for name, codename in PERMISSIONS.items():
        permission = Permission.objects.get(content_type__app_label="accounts", codename=codename)
        if not permission.group_set.exists():
            Group.objects.get_or_create(name=name)[0].permissions.add(permission)
