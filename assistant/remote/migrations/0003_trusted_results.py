from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("mcp", "0002_errors_and_clock"),
    ]

    operations = [
        migrations.AddField(
            model_name="servertool",
            name="is_trusted",
            field=models.BooleanField(
                default=False,
                help_text="Tick this only if no customer or stranger can put text there. Otherwise a value taken from its results gives reviewers a warning.",
                verbose_name="outsiders write nothing in its results",
            ),
        ),
    ]
