from typing import Any

from django.db import migrations
from django.db.models import Value
from django.db.models.functions import Replace


def correct_cards(apps: Any, schema_editor: Any) -> None:
    """Marking a refund paid used to leave its call's result as it was."""
    paid = apps.get_model("helpdesk", "Refund").objects.exclude(paid_at=None)
    calls = apps.get_model("assistant", "ToolCall").objects.filter(pk__in=paid.values("call_id"))
    calls.update(
        result_json=Replace("result_json", Value('"approved, not yet paid"'), Value('"paid"'))
    )


class Migration(migrations.Migration):
    dependencies = [("helpdesk", "0010_upload_options"), ("assistant", "0003_feedback_and_files")]

    operations = [migrations.RunPython(correct_cards, migrations.RunPython.noop)]
