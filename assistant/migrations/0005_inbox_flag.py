from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assistant", "0004_more_indexes"),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="has_inbox",
            field=models.BooleanField(default=True, editable=False),
        ),
    ]
