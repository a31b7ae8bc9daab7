from typing import Any

from django.db import migrations, models
from django.utils import timezone


def count_votes_again(apps: Any, schema_editor: Any) -> None:
    pending = apps.get_model("approvals", "ApprovalRequest").objects.filter(state="pending")
    pending.filter(revision__votes__isnull=False).update(due_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0003_parked_edit"),
    ]

    operations = [
        migrations.AlterField(
            model_name="notification",
            name="kind",
            field=models.CharField(
                choices=[
                    ("request.created", "Approval needed"),
                    ("request.returned", "Changed, and needs approval"),
                    ("request.reminded", "Still waiting for approval"),
                    ("request.escalated", "Escalated"),
                    ("request.understaffed", "Too few people can approve"),
                    ("call.unknown", "Outcome unknown, please check"),
                    ("call.corrected", "A late result overturned a check"),
                    ("request.question_asked", "We have a question for you"),
                    ("call.ended", "An update on your request"),
                ],
                max_length=30,
                verbose_name="about",
            ),
        ),
        migrations.AlterField(
            model_name="revision",
            name="cause",
            field=models.CharField(
                choices=[
                    ("proposed", "Proposed by the assistant"),
                    ("edited", "Edited by a reviewer"),
                    ("changed", "The facts or the tool changed"),
                    ("late", "An earlier request like this one was done after all"),
                ],
                max_length=10,
            ),
        ),
        migrations.RunPython(count_votes_again, migrations.RunPython.noop),
    ]
