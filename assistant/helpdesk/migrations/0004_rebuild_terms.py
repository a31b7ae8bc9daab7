from typing import Any

from django.db import migrations

# Today's code on purpose: stored terms must be those that today's search asks for.
from assistant.helpdesk.models.articles import weights


def rebuild_terms(apps: Any, schema_editor: Any) -> None:
    term = apps.get_model("helpdesk", "Term")
    term.objects.all().delete()
    for article in apps.get_model("helpdesk", "Article").objects.iterator(chunk_size=100):
        term.objects.bulk_create(
            term(article=article, stem=stem, weight=weight)
            for stem, weight in weights(article.title, article.body).items()
        )


class Migration(migrations.Migration):
    dependencies = [("helpdesk", "0003_outbox")]

    operations = [migrations.RunPython(rebuild_terms, migrations.RunPython.noop)]
