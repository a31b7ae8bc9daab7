from typing import Any

from django.db import migrations, models


def move_to_the_outbox(apps: Any, schema_editor: Any) -> None:
    replies = apps.get_model("helpdesk", "Reply").objects
    replies.filter(mail_attempts__gt=0).update(mail="failed")
    replies.exclude(mailed_at=None).update(mail="sent")
    waiting = replies.exclude(mail_due_at=None)
    waiting.update(mail="waiting")
    for reply in waiting.select_related("ticket"):
        apps.get_model("runtime", "Message").objects.create(
            kind="ticket_reply",
            details={"reply": reply.pk},
            recipient_id=reply.ticket.requester_id,
            due_at=reply.mail_due_at,
            tries=reply.mail_attempts,
        )


class Migration(migrations.Migration):
    dependencies = [("helpdesk", "0002_handovers_end"), ("runtime", "0001_outbox")]

    operations = [
        migrations.AddField(
            model_name="reply",
            name="mail",
            field=models.CharField(
                blank=True,
                choices=[("waiting", "Waiting"), ("sent", "Sent"), ("failed", "Failed")],
                max_length=10,
            ),
        ),
        migrations.RunPython(move_to_the_outbox, migrations.RunPython.noop),
        migrations.RemoveIndex(model_name="reply", name="replies_due"),
        migrations.RemoveField(model_name="reply", name="mail_attempts"),
        migrations.RemoveField(model_name="reply", name="mail_due_at"),
    ]
