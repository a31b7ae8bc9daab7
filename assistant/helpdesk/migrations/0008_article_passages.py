from typing import Any

import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

# Today's code on purpose: stored terms must be those that today's search asks for.
from assistant.helpdesk.models.articles import index

DESK_TOOLS = {
    *("create_ticket", "get_invoice", "get_order_status", "get_ticket_status", "issue_refund"),
    *("list_recent_orders", "read_pasted_invoice", "search_knowledge_base", "send_email"),
}


def index_articles(apps: Any, schema_editor: Any) -> None:
    passage, term = apps.get_model("helpdesk", "Passage"), apps.get_model("helpdesk", "Term")
    for article in apps.get_model("helpdesk", "Article").objects.iterator(chunk_size=100):
        index(article, passage, term)
    # PostgreSQL makes no index on a table whose checks are pending.
    schema_editor.connection.check_constraints([term._meta.db_table])


def give_new_tools(apps: Any, schema_editor: Any) -> None:
    for assistant in apps.get_model("assistant", "Assistant").objects.all():
        new = ["read_article"] if "search_knowledge_base" in assistant.tools else []
        new += ["offer_a_person"] if DESK_TOOLS.intersection(assistant.tools) else []
        assistant.tools += [name for name in new if name not in assistant.tools]
        assistant.save(update_fields=["tools"])


class Migration(migrations.Migration):
    dependencies = [("assistant", "0001_initial"), ("helpdesk", "0007_reply_files")]

    operations = [
        migrations.AddField(
            model_name="article",
            name="is_public",
            field=models.BooleanField(
                default=False,
                help_text="People who have not signed in can read it too.",
                verbose_name="public",
            ),
        ),
        migrations.AddField(
            model_name="article",
            name="url",
            field=models.URLField(
                blank=True,
                max_length=2000,
                validators=[django.core.validators.URLValidator(["http", "https"])],
                verbose_name="source page",
            ),
        ),
        migrations.AddField(
            model_name="article",
            name="site",
            field=models.CharField(
                blank=True, editable=False, max_length=2000, verbose_name="site"
            ),
        ),
        migrations.AddField(
            model_name="article", name="path", field=models.TextField(blank=True, editable=False)
        ),
        migrations.DeleteModel(name="Term"),
        migrations.CreateModel(
            name="Passage",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("headings", models.TextField(blank=True)),
                ("text", models.TextField()),
                ("vector", models.BinaryField(default=b"")),
                ("embedded_by", models.TextField(blank=True)),
                ("embedded_at", models.DateTimeField(null=True)),
                (
                    "article",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passages",
                        to="helpdesk.article",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["embedded_by", "embedded_at"], name="embedded_passages")
                ]
            },
        ),
        migrations.CreateModel(
            name="Term",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("stem", models.CharField(max_length=40)),
                ("weight", models.FloatField()),
                ("is_public", models.BooleanField(default=False)),
                (
                    "passage",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="terms",
                        to="helpdesk.passage",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["stem", "is_public", "-weight", "passage"], name="heaviest_terms"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("stem", "passage"), name="one_term_a_stem")
                ],
            },
        ),
        migrations.RunPython(index_articles, migrations.RunPython.noop),
        migrations.RunPython(give_new_tools, migrations.RunPython.noop),
    ]
