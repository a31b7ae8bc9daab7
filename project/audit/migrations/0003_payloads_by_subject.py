from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0002_search"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="payload",
            index=models.Index(
                condition=models.Q(("subject_id__isnull", False)),
                fields=["subject_id"],
                name="payloads_by_subject",
            ),
        ),
    ]
