import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("mcp", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="servertool",
            name="errors_mean_not_done",
            field=models.BooleanField(
                default=False,
                help_text="Tick this only if the tool never fails after it has acted. Otherwise a supervisor checks each write that answers with an error.",
                verbose_name="its errors mean that nothing was done",
            ),
        ),
        migrations.AlterField(
            model_name="server",
            name="due_at",
            field=models.DateTimeField(
                db_default=django.db.models.functions.datetime.Now(), editable=False
            ),
        ),
    ]
