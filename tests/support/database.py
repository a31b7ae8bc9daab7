from django.apps import apps
from django.contrib.auth.models import Group, Permission
from django.contrib.sessions.models import Session
from django.db import connection, transaction

from project.accounts import roles
from project.audit import triggers
from tests.support.copies import FIRST_ID

KEPT = {"auth_permission", "django_content_type"}


def empty_database():
    """In place of Django's flush, which the audit record refuses, and which takes far longer."""
    models = apps.get_models(include_auto_created=True)
    tables = {model._meta.db_table for model in models} - KEPT
    deletes = [f"DELETE FROM {table}" for table in tables]
    if connection.vendor == "postgresql":
        statements = [";".join(["SET LOCAL session_replication_role = replica", *deletes])]
    else:
        lift = [f"DROP TRIGGER IF EXISTS {table}_no_delete" for table in triggers.TABLES]
        # Or a later test's own rows would get the ids that its copies need.
        rewind = f"DELETE FROM sqlite_sequence WHERE seq >= {FIRST_ID}"
        statements = [*lift, *deletes, rewind]
    with transaction.atomic(), connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        triggers.install()
        _add_roles()


def _add_roles():
    """What `migrate` leaves, without the signals, which cost more than all the deleting."""
    groups = Group.objects.bulk_create(Group(name=name) for name in roles.PERMISSIONS)
    through = Group.permissions.through
    ours = Permission.objects.filter(content_type__app_label="accounts")
    ids = dict(ours.values_list("codename", "pk"))
    through.objects.bulk_create(
        through(group=group, permission_id=ids[roles.PERMISSIONS[group.name]]) for group in groups
    )


def tables_with(*words):
    """The tables in which any of the words is stored, in any column or inside a session."""
    rows = [(m, row) for m in apps.get_models() for row in m._base_manager.values_list()]
    rows += [(Session, session.get_decoded()) for session in Session.objects.all()]
    return {model._meta.db_table for model, row in rows if any(w in str(row) for w in words)}
