"""The two roles. Each is a permission, so any group can be given it; these start with it."""

from typing import Any

from django.apps import AppConfig
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission

SUPERVISORS = "Supervisors"
AUDITORS = "Auditors"


def create_groups(app_config: AppConfig, **kwargs: Any) -> None:
    create_permissions(app_config, verbosity=0)
    for name, codename in [(SUPERVISORS, "supervise"), (AUDITORS, "audit")]:
        permission = Permission.objects.get(content_type__app_label="accounts", codename=codename)
        if not permission.group_set.exists():
            Group.objects.get_or_create(name=name)[0].permissions.add(permission)
