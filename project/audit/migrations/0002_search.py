from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]

    operations = [
        # Workers fill it, a block at a time.
        migrations.CreateModel(
            name="WordList",
            fields=[
                ("block", models.BigIntegerField(primary_key=True, serialize=False)),
                ("words", models.TextField()),
            ],
            options={"default_permissions": []},
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(call_id__isnull=False), fields=["call_id"], name="events_by_call"
            ),
        ),
        # On SQLite, AlterField would copy the whole table to drop this index.
        migrations.RunSQL(
            "DROP INDEX audit_event_call_id_e2c48a08",
            "CREATE INDEX audit_event_call_id_e2c48a08 ON audit_event (call_id)",
            state_operations=[
                migrations.AlterField(
                    model_name="event",
                    name="call_id",
                    field=models.UUIDField(null=True, verbose_name="call id"),
                )
            ],
        ),
    ]
