from typing import Any

from django.db import migrations


def move_to_the_outbox(apps: Any, schema_editor: Any) -> None:
    message = apps.get_model("runtime", "Message")
    for asked in apps.get_model("accounts", "SignInCode").objects.filter(is_due=True):
        message.objects.create(kind="sign_in_code", details={"asked": str(asked.pk)})


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_end_stale_access"), ("runtime", "0001_outbox")]

    operations = [
        migrations.RunPython(move_to_the_outbox, migrations.RunPython.noop),
        migrations.RemoveField(model_name="signincode", name="is_due"),
    ]
