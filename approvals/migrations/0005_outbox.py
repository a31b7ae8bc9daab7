from typing import Any

from django.db import migrations
from django.db.models import Value
from django.db.models.functions import Replace

KEPT = ["id", "recipient_id", "created_at", "due_at", "tries", "error"]


def move_to_the_outbox(apps: Any, schema_editor: Any) -> None:
    message = apps.get_model("runtime", "Message")
    for old in apps.get_model("approvals", "Notification").objects.iterator():
        message.objects.create(
            kind=f"notification.{old.channel}",
            details={
                "request": str(old.request_id),
                "topic": old.kind,
                "call_state": old.call_state,
            },
            **{name: getattr(old, name) for name in KEPT},
        )
    # Whoever could see or retry notifications can do the same with messages.
    types = apps.get_model("contenttypes", "ContentType").objects
    old_type = types.filter(app_label="approvals", model="notification")
    if not types.filter(app_label="runtime", model="message").exists():
        apps.get_model("auth", "Permission").objects.filter(content_type__in=old_type).update(
            codename=Replace("codename", Value("notification"), Value("message"))
        )
        old_type.update(app_label="runtime", model="message")


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0004_late_results"),
        ("contenttypes", "0002_remove_content_type_name"),
        ("runtime", "0001_outbox"),
    ]

    operations = [
        migrations.RunPython(move_to_the_outbox, migrations.RunPython.noop),
        migrations.DeleteModel("Notification"),
    ]
