from typing import Any

from django.conf import settings
from django.db import migrations, models


def end_handovers(apps: Any, schema_editor: Any) -> None:
    """The help desk's next migration works them out again from its tickets."""
    apps.get_model("assistant", "Conversation").objects.filter(is_handed_over=True).update(
        is_handed_over=False
    )


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("assistant", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="toolcall",
            name="first_ended_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="conversation",
            name="handover_ended_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="toolcall",
            name="corrected_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(
                condition=models.Q(("corrected_at__isnull", False)),
                fields=["corrected_at"],
                name="corrected_calls",
            ),
        ),
        migrations.RunPython(end_handovers, migrations.RunPython.noop),
    ]
