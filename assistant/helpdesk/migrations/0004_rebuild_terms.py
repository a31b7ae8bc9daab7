from django.db import migrations


class Migration(migrations.Migration):
    """Nothing is left to do here, since the migration that adds passages indexes every article."""

    dependencies = [("helpdesk", "0003_outbox")]
