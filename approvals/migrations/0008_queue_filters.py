from collections import defaultdict
from typing import Any

from django.db import migrations, models


def fill_lanes(apps: Any, editor: Any) -> None:
    requests = apps.get_model("approvals", "ApprovalRequest").objects
    pending = requests.filter(state="pending")
    groups: dict[Any, set[int]] = defaultdict(set)
    asked = apps.get_model("approvals", "Requirement").objects.filter(request__in=pending)
    for pk, group, escalation in asked.values_list("request", "group", "escalation_group"):
        groups[pk] |= {group or 0, escalation or group or 0}
    for pk, tool in list(pending.values_list("pk", "call__tool")):
        requests.filter(pk=pk).update(lane=" ".join([tool, *map(str, sorted(groups[pk]))]))


class Migration(migrations.Migration):
    dependencies = [("approvals", "0007_condition_operators")]

    operations = [
        migrations.AddField(
            model_name="approvalrequest",
            name="lane",
            field=models.TextField(editable=False, null=True),
        ),
        migrations.AddIndex(
            model_name="approvalrequest",
            index=models.Index(
                condition=models.Q(("lane__isnull", False)),
                fields=["lane", "created_at"],
                name="requests_by_lane",
            ),
        ),
        migrations.RunPython(fill_lanes, migrations.RunPython.noop),
        migrations.AddIndex(
            model_name="approvalrequest",
            index=models.Index(fields=["created_at"], name="requests_by_age"),
        ),
    ]
